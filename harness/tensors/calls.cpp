#include "harness/tensors/calls.hpp"

#include <algorithm>

namespace kg::harness {

std::string Output::name() const {
  constexpr std::array kRoots{"output", "gradient", "buffer", "attribute", "argument"};
  std::string words = kRoots.at(static_cast<std::size_t>(role));
  for (const Key& key : path) {
    const auto* index = std::get_if<std::int64_t>(&key);
    words += index != nullptr ? "[" + std::to_string(*index) + "]"
                              : "['" + std::get<std::string>(key) + "']";
  }
  return words;
}

std::string Output::field() const {
  std::string words = Output{.role = role}.name();
  if (role != Role::result && role != Role::argument) return words;
  for (const Key& key : path) {
    const auto* index = std::get_if<std::int64_t>(&key);
    words += "." + (index != nullptr ? std::to_string(*index) : std::get<std::string>(key));
  }
  return words;
}

std::size_t Inputs::bytes() const {
  std::size_t sum = 0;
  for (const Argument& argument : arguments.leaves) {
    if (const Tensor* tensor = argument.tensor()) sum += tensor->span_bytes();
  }
  return sum;
}

Outcome Outcome::kept() const {
  Outcome copy = *this;
  for (Output& output : copy.outputs) {
    if (output.tensor) output.tensor = clone(*output.tensor);
  }
  return copy;
}

bool identical(const std::vector<Output>& left, const std::vector<Output>& right) {
  return std::ranges::equal(left, right, [](const Output& one, const Output& two) {
    return one.form == two.form && one.text == two.text &&
           (!one.tensor || identical(*one.tensor, *two.tensor));
  });
}

bool identical(const Outcome& left, const Outcome& right) {
  return identical(left.outputs, right.outputs) &&
         std::ranges::equal(left.written, right.written, [](const auto& one, const auto& two) {
           return one.first == two.first && identical(one.second, two.second);
         });
}

}  // namespace kg::harness
