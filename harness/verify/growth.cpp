#include "harness/verify/growth.hpp"

#include <algorithm>

namespace kg::harness {
namespace {

constexpr double kLargeGrowth = 2;

double if_large(double growth) { return growth < kLargeGrowth ? 1 : growth; }

}  // namespace

double growth_of_inputs(const Traits& traits, const Inputs& inputs) {
  double growth = 1;
  for (const Argument& argument : inputs.arguments) {
    const auto usual = traits.inputs.find(argument.name);
    if (usual == traits.inputs.end() || argument.tensor() == nullptr) continue;
    const Summary now = summarise(*argument.tensor());
    growth = std::max({growth, now.peak() / usual->second.peak(), now.rms() / usual->second.rms()});
  }
  return if_large(growth);
}

double growth_of_outputs(const Traits& traits, const std::vector<Output>& outputs) {
  double growth = 1;
  for (const Output& output : outputs) {
    const auto usual = traits.magnitudes.find(output.name);
    if (usual == traits.magnitudes.end() || usual->second == 0) continue;
    if (!output.tensor || !is_floating(output.tensor->dtype)) continue;
    growth = std::max(growth, summarise(*output.tensor).magnitude / usual->second);
  }
  return if_large(growth);
}

}  // namespace kg::harness
