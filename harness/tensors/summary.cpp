#include "harness/tensors/summary.hpp"

#include <cmath>

#include "harness/tensors/chunks.hpp"

namespace kg::harness {

Summary summarise(const Tensor& tensor, std::optional<double> left_out) {
  Summary summary;
  // Sums are taken about the first value, so that a large mean does not cancel the deviation.
  double origin = 0;
  double sum = 0;
  double squares = 0;
  double sizes = 0;
  for_each_value(tensor, [&](double value) {
    if (value == left_out) return;
    if (!std::isfinite(value)) {
      ++summary.not_finite;
      return;
    }
    if (summary.finite++ == 0) origin = summary.least = summary.greatest = value;
    summary.least = std::min(summary.least, value);
    summary.greatest = std::max(summary.greatest, value);
    summary.whole_numbers = summary.whole_numbers && value == std::floor(value);
    sum += value - origin;
    squares += (value - origin) * (value - origin);
    sizes += std::abs(value);
  });
  const auto count = static_cast<double>(std::max<std::int64_t>(summary.finite, 1));
  summary.mean = origin + sum / count;
  summary.deviation = std::sqrt(std::max(0.0, squares / count - (sum / count) * (sum / count)));
  summary.magnitude = sizes / count;
  return summary;
}

}  // namespace kg::harness
