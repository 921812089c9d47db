#include "harness/verify/own_rounding.hpp"

#include <algorithm>
#include <cmath>

#include "harness/tensors/chunks.hpp"
#include "harness/tensors/compare.hpp"
#include "harness/tensors/summary.hpp"

namespace kg::harness {
namespace {

/// The most terms that a value of the result may be a sum of: along an axis, or over all that an
/// input holds for it.
double terms_in(const Inputs& inputs, const Tensor& result) {
  std::int64_t most = 1;
  for (const Argument& argument : inputs.arguments.leaves) {
    const Tensor* tensor = argument.tensor();
    if (tensor == nullptr) continue;
    most = std::max(most, tensor->size() / std::max<std::int64_t>(result.size(), 1));
    for (const std::int64_t length : tensor->shape) most = std::max(most, length);
  }
  return static_cast<double>(most);
}

std::vector<double> as_doubles(const Tensor& tensor) {
  std::vector<double> values;
  for_each_value(as_real(tensor), [&](double value) { values.push_back(value); });
  return values;
}

}  // namespace

// Each addition rounds by one unit more when it rounds up than when it rounds down. So the width
// between the two results is the sum of all those units. Errors that fall at random add up to that
// over the root of their number. Errors that lean one way, as when small terms vanish in a large
// sum, move the result away from the middle by about as much as they move it from the truth.
Tensor as_far_as_the_truth(const Inputs& inputs, const Rounded& result, double usual) {
  const std::vector<double> up = as_doubles(result.up);
  const std::vector<double> down = as_doubles(result.down);
  const double terms = terms_in(inputs, result.nearest);
  // Terms that are nearly equal lean one way for a stretch and then the other, which may hide them
  // from the middle. They then leave at most a quarter of the width.
  const double share = inputs.ordinary ? 0.5 / std::sqrt(terms) : 0.25 / kSpreadMultiple;
  const Tensor nearest = as_real(result.nearest);
  // A sum in float32 may be returned as a float64.
  const double epsilon = std::max(epsilon_of(nearest.dtype), epsilon_of(DType::float32));
  // More than this is no sum's doing: rounding to whole numbers follows the direction too.
  const double most = terms * epsilon * std::max(summarise(nearest).magnitude, usual);
  return mapped(nearest, [&](double value, std::int64_t index) {
    const double high = up.at(static_cast<std::size_t>(index));
    const double low = down.at(static_cast<std::size_t>(index));
    // One rounding has decided such a value.
    if (value == high || value == low || !std::isfinite(high - low)) return value;
    const double lean = std::abs((high + low) / 2 - value);
    return value + std::min(std::max(lean, share * std::abs(high - low)), most);
  });
}

}  // namespace kg::harness
