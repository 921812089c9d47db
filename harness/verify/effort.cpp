#include "harness/verify/effort.hpp"

#include <algorithm>
#include <cmath>
#include <functional>

#include "harness/verify/footprints.hpp"

namespace kg::harness {
namespace {

constexpr double kSecondsPerLine = 40e-9;
constexpr double kSecondsPerOperation = 3e-6;
constexpr double kSecondsPerByte = 0.15e-9;
constexpr double kSecondsPerProduct = 0.05e-9;
/// Of plain loops, and of 16-bit numbers, which most processors cannot multiply as they are.
constexpr double kSecondsPerSlowProduct = 0.5e-9;
constexpr double kTimesAsFastOnGpu = 500;
/// The counter sees only the forward pass.
constexpr double kTimesWithBackward = 3;

/// As if the call multiplied matrices as large as its three largest tensors.
double products_at_most(const Inputs& inputs, const Outcome& outcome) {
  std::vector<double> sizes{1, 1, 1};
  for (const Tensor* tensor : tensors_of(inputs, outcome)) {
    sizes.push_back(static_cast<double>(tensor->size()));
  }
  std::ranges::sort(sizes, std::greater());
  return std::sqrt(sizes[0] * sizes[1] * sizes[2]);
}

}  // namespace

Effort effort_of(const Inputs& inputs, const Outcome& outcome, const RunSettings& settings) {
  const Counts& counts = outcome.counts;
  const double scale = (settings.backward ? kTimesWithBackward : 1) /
                       (settings.device == Device::cpu ? 1 : kTimesAsFastOnGpu);
  const double per_product =
      bytes_of(inputs.dtype) < 4 ? kSecondsPerSlowProduct : kSecondsPerProduct;
  const double counted = counts.lines * kSecondsPerLine + counts.operations * kSecondsPerOperation +
                         (counts.bytes * kSecondsPerByte + counts.products * per_product) * scale;
  // What torch has not even read once, something else has worked on.
  const bool is_hidden = counts.bytes < static_cast<double>(inputs.bytes());
  const double hidden = is_hidden ? products_at_most(inputs, outcome) * kSecondsPerSlowProduct : 0;
  return {counted, counted + hidden * scale};
}

}  // namespace kg::harness
