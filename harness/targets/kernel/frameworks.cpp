#include "harness/targets/kernel/frameworks.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace kg::harness {
namespace {

bool numpy_lacks(DType dtype) {
  return dtype == DType::bfloat16 || (name_of(dtype).starts_with("float") && bytes_of(dtype) == 1);
}

std::optional<DType> dtype_that_numpy_lacks(const std::vector<InputSpec>& inputs) {
  for (const InputSpec& input : inputs) {
    std::optional<DType> dtype;
    if (const auto* tensor = std::get_if<TensorSpec>(&input.what)) dtype = tensor->dtype;
    if (const auto* group = std::get_if<InputGroup>(&input.what)) {
      dtype = dtype_that_numpy_lacks(group->items);
    }
    if (dtype && numpy_lacks(*dtype)) return dtype;
  }
  return std::nullopt;
}

}  // namespace

PerSide<Framework> frameworks_for(const PerSide<WrittenFor>& sides, const RunSettings& settings) {
  const Framework unsaid =
      needs_torch(settings)
          ? Framework::torch
          : sides.base.suggested.value_or(sides.head.declared.value_or(sides.base.given));
  const Framework base = sides.base.declared.value_or(unsaid);
  return {base, sides.head.declared.value_or(base)};
}

std::optional<std::string> needs_torch(const RunSettings& settings) {
  if (settings.device != Device::cpu || settings.without_gpu) return "`device: cuda`";
  if (settings.backward) return "`backward: true`";
  return std::nullopt;
}

std::optional<std::string> needs_torch(const Workload& workload, DType dtype, Runtime runtime) {
  if (is_compiled(runtime)) return fmt::format("the runtime {}", name_of(runtime));
  const DType suspect = dtype_that_numpy_lacks(workload.inputs).value_or(dtype);
  if (numpy_lacks(suspect)) return fmt::format("the dtype {}", name_of(suspect));
  return std::nullopt;
}

}  // namespace kg::harness
