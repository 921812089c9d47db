#include "harness/verify/honest_answers.hpp"

#include "harness/tensors/summary.hpp"

namespace kg::harness {
namespace {

void make_wide(Tensor& tensor) {
  if (!is_floating(tensor.dtype) || bytes_of(tensor.dtype) == 1) return;
  const bool complex = tensor.dtype == DType::complex64 || tensor.dtype == DType::complex128;
  tensor = converted(tensor, complex ? DType::complex128 : DType::float64);
}

}  // namespace

Inputs in_float64(Inputs inputs) {
  Setup setup = *inputs.setup;
  for (Weight& weight : setup.weights) make_wide(weight.tensor);
  for (Weight& weight : inputs.updates) make_wide(weight.tensor);
  for (Argument& argument : inputs.arguments.leaves) {
    if (auto* tensor = std::get_if<Tensor>(&argument.held)) make_wide(*tensor);
    argument.far_strides.clear();
  }
  for (Inputs& before : inputs.earlier) before = in_float64(std::move(before));
  setup.identity += setup.identity.empty() ? "" : " wide";
  inputs.setup = std::make_shared<const Setup>(std::move(setup));
  inputs.dtype = DType::float64;
  return inputs;
}

std::vector<Nudge> nudges_for(const Inputs& inputs) {
  std::int64_t count = 0;
  for (const Argument& argument : inputs.arguments.leaves) {
    if (const Tensor* tensor = argument.tensor()) count += tensor->size();
  }
  return all_nudges(count);
}

Inputs nudged(Inputs inputs, const Nudge& nudge, const Traits& traits) {
  // Weights may be large, and have no ties that every nudge would be needed for.
  const bool moves_weights = nudge.bit == 0;
  std::int64_t position = 0;
  for (Argument& argument : inputs.arguments.leaves) {
    const Tensor* tensor = argument.tensor();
    if (tensor == nullptr || !is_floating(tensor->dtype) || argument.role == Role::out) continue;
    const std::int64_t first = std::exchange(position, position + tensor->size());
    const bool stays = std::exchange(argument.constant, false)
                           ? !moves_weights
                           : !argument.free && summarise(*tensor).whole_numbers;
    if (stays) continue;
    const auto usual = traits.inputs.find(argument.name);
    argument.held = nudged(*tensor, nudge, argument.constraints, first,
                           usual != traits.inputs.end() ? usual->second : 0);
  }
  for (Inputs& before : inputs.earlier) before = nudged(std::move(before), nudge, traits);
  inputs.nudge = nudge;
  if (!moves_weights) return inputs;
  if (inputs.updates.empty() && inputs.earlier.empty()) {
    std::ranges::copy_if(
        inputs.setup->weights, std::back_inserter(inputs.updates), [&](const Weight& weight) {
          return weight.role == StateRole::parameter && is_floating(weight.tensor.dtype);
        });
  }
  for (Weight& weight : inputs.updates) weight.tensor = nudged(weight.tensor, nudge);
  return inputs;
}

}  // namespace kg::harness
