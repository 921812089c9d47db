#include "harness/verify/footprints.hpp"

#include <algorithm>
#include <cmath>

namespace kg::harness {
namespace {

/// Between closer sizes, one more tile of padding would look like a steep power.
constexpr double kLeastStep = 1.4;

double growth_of(const std::string& name, const Sizes& from, const Sizes& to) {
  return static_cast<double>(to.at(name)) / static_cast<double>(from.at(name));
}

bool has_empty_size(const Sizes& sizes) {
  return std::ranges::any_of(sizes, [](const auto& size) { return size.second == 0; });
}

}  // namespace

std::vector<const Tensor*> tensors_of(const Inputs& inputs, const Outcome& outcome) {
  std::vector<const Tensor*> tensors;
  for (const Argument& argument : inputs.arguments.leaves) {
    if (argument.tensor() != nullptr) tensors.push_back(argument.tensor());
  }
  for (const Weight& weight : inputs.setup->weights) tensors.push_back(&weight.tensor);
  for (const Output& output : outcome.outputs) {
    if (output.tensor) tensors.push_back(&*output.tensor);
  }
  return tensors;
}

double footprint_of(const Inputs& inputs, const Outcome& outcome) {
  double bytes = 0;
  for (const Tensor* tensor : tensors_of(inputs, outcome)) {
    bytes += static_cast<double>(tensor->size()) * static_cast<double>(bytes_of(tensor->dtype));
  }
  return bytes;
}

double Footprints::seen_at(const Sizes& sizes) const {
  const auto found = seen_.find(sizes);
  return found != seen_.end() ? found->second : 0;
}

double Footprints::power_of(const std::string& name) const {
  double power = 1;
  for (const auto& [from, fewer] : seen_) {
    if (fewer == 0 || has_empty_size(from)) continue;
    for (const auto& [to, more] : seen_) {
      const double step = growth_of(name, from, to);
      const auto stays = [&](const auto& size) {
        return size.first == name || to.at(size.first) == size.second;
      };
      if (step < kLeastStep || !std::ranges::all_of(from, stays)) continue;
      power = std::max(power, std::log(more / fewer) / std::log(step));
    }
  }
  return power;
}

double Footprints::foreseen_at(const Sizes& sizes) const {
  if (seen_.contains(sizes)) return seen_.at(sizes);
  std::map<std::string, double> powers;
  for (const auto& [name, size] : sizes) powers[name] = power_of(name);
  std::optional<double> least;
  for (const auto& [from, known] : seen_) {
    if (has_empty_size(from)) continue;
    double bytes = known;
    // A size that shrinks may be no part of the tensor that grows.
    for (const auto& [name, power] : powers) {
      bytes *= std::pow(std::max(growth_of(name, from, sizes), 1.0), power);
    }
    least = std::min(least.value_or(bytes), bytes);
  }
  return least.value_or(0);
}

}  // namespace kg::harness
