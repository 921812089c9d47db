#include "harness/workers/encoding.hpp"

#include <cmath>

namespace kg::harness::encoding {
namespace {

Json encode_value(const Value& value, const Sizes& sizes) {
  return std::visit(
      [&](const auto& held) -> Json {
        using Held = std::decay_t<decltype(held)>;
        if constexpr (std::is_same_v<Held, std::monostate>) {
          return nullptr;
        } else if constexpr (std::is_same_v<Held, Expression>) {
          const double number = held.real(sizes);
          return number == std::floor(number) ? Json(held.whole(sizes)) : Json(number);
        } else if constexpr (std::is_same_v<Held, Value::List>) {
          Json items = Json::array();
          for (const Value& item : held) items.push_back(encode_value(item, sizes));
          return items;
        } else {
          return held;
        }
      },
      value.held);
}

/// JSON has no infinity and no NaN, so those cross as text for float() to read.
Json encode_plain(const Value& value, const Sizes& sizes) {
  const double* real = std::get_if<double>(&value.held);
  if (real != nullptr && !std::isfinite(*real)) return {{"real", std::to_string(*real)}};
  return {{"value", encode_value(value, sizes)}};
}

Value decode_value(const Json& value) {
  if (value.is_boolean()) return {value.get<bool>()};
  if (value.is_number_integer()) return {value.get<std::int64_t>()};
  if (value.is_number()) return {value.get<double>()};
  if (value.is_string()) return {value.get<std::string>()};
  return {};
}

Tensor decode_tensor(const Json& item, const SharedMemory& memory) {
  const std::string name = item.at("dtype");
  const std::optional<DType> dtype = dtype_named(name);
  if (!dtype) throw std::runtime_error("a tensor of " + name + ", which cannot be compared");
  Tensor tensor{*dtype, item.at("shape"), item.at("strides"), nullptr};
  const std::size_t offset = item.at("offset");
  bool sound = tensor.shape.size() == tensor.strides.size() && offset % bytes_of(*dtype) == 0;
  double count = 1;
  double span = 0;
  for (std::size_t axis = 0; sound && axis < tensor.shape.size(); ++axis) {
    sound = tensor.shape[axis] >= 0 && tensor.strides[axis] >= 0;
    const auto length = static_cast<double>(std::max<std::int64_t>(tensor.shape[axis], 1));
    count *= length;
    span += (length - 1) * static_cast<double>(tensor.strides[axis]);
  }
  if (!sound || std::max(count, span) > static_cast<double>(memory.size())) {
    throw std::runtime_error("a tensor that cannot be in this machine's memory");
  }
  tensor.data = memory.at(offset, tensor.span_bytes());
  return tensor;
}

}  // namespace

Json encode(const Symbol& symbol) {
  return {{"file", symbol.file}, {"module", symbol.module}, {"attribute", symbol.attribute}};
}

Layout::Layout(const Lists& lists, InputRegion& region) {
  std::vector<Tensor> tensors;
  for (const bool constant : {true, false}) {
    for (const auto* arguments : lists) {
      for (const Argument& argument : *arguments) {
        const Tensor* tensor = argument.tensor();
        if (tensor == nullptr || argument.constant != constant) continue;
        if (indices_.emplace(tensor->data.get(), tensors.size()).second) tensors.push_back(*tensor);
      }
    }
  }
  if (!tensors.empty()) offsets_ = region.stage(tensors);
}

Json Layout::encode(const std::vector<Argument>& arguments, const Sizes& sizes) const {
  Json items = Json::array();
  for (const Argument& argument : arguments) {
    Json item = Json::object();
    if (const Tensor* tensor = argument.tensor()) {
      item["dtype"] = name_of(tensor->dtype);
      item["shape"] = tensor->shape;
      item["strides"] = tensor->strides;
      item["offset"] = offsets_.at(index_of(*tensor));
      item["constant"] = argument.constant;
      item["gradient"] = argument.gradient;
    } else if (const auto* pickle = std::get_if<Pickle>(&argument.held)) {
      item["pickle"] = pickle->hex;
    } else {
      item = encode_plain(std::get<Value>(argument.held), sizes);
    }
    item["name"] = argument.name;
    items.push_back(std::move(item));
  }
  return items;
}

std::vector<Output> decode_outputs(const Json& items, const SharedMemory& memory) {
  std::vector<Output> outputs;
  for (const Json& item : items) {
    outputs.push_back({item.at("name"), item.at("kind"), std::nullopt});
    if (item.contains("dtype")) outputs.back().tensor = decode_tensor(item, memory);
  }
  return outputs;
}

std::vector<Argument> decode_arguments(const Json& items, const SharedMemory& memory) {
  std::vector<Argument> arguments;
  for (const Json& item : items) {
    Argument& argument = arguments.emplace_back();
    argument.name = item.at("name");
    if (item.contains("dtype")) {
      argument.held = clone(decode_tensor(item, memory));
    } else if (item.contains("pickle")) {
      argument.held = Pickle{item.at("pickle")};
    } else {
      argument.held = decode_value(item.at("value"));
    }
  }
  return arguments;
}

}  // namespace kg::harness::encoding
