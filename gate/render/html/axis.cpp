#include "gate/render/html/axis.hpp"

#include <algorithm>
#include <cmath>

namespace kg::render {
namespace {

constexpr double kSmallest = 1e-9;
constexpr double kLargest = 1e15;
constexpr std::size_t kMostTicks = 6;

/// Each multiple of every `stride`-th power of ten, between the ends.
std::vector<double> per_decade(double low, double high, const std::vector<double>& multiples,
                               int stride) {
  std::vector<double> ticks;
  for (int power = -16; power <= 16; ++power) {
    for (const double multiple : multiples) {
      const double tick = multiple * std::pow(10, power);
      if (power % stride == 0 && tick >= low && tick <= high) ticks.push_back(tick);
    }
  }
  return ticks;
}

std::vector<double> evenly_spaced(double low, double high) {
  const double least_step = (high - low) / (kMostTicks - 1);
  const double step = per_decade(least_step, 10 * least_step, {1, 2, 5}, 1).front();
  std::vector<double> ticks;
  for (auto i = std::llround(std::ceil(low / step)); static_cast<double>(i) * step <= high; ++i) {
    ticks.push_back(static_cast<double>(i) * step);
  }
  return ticks;
}

}  // namespace

LogAxis::LogAxis(const std::vector<double>& values) : low_(kLargest), high_(kSmallest) {
  for (const double value : values) {
    if (!std::isfinite(value) || value <= 0) continue;
    low_ = std::min(low_, std::max(value, kSmallest));
    high_ = std::max(high_, std::min(value, kLargest));
  }
  if (low_ > high_) low_ = high_ = 1;
  const double margin = std::max(std::pow(high_ / low_, 0.06), 1.015);
  low_ /= margin;
  high_ *= margin;
}

double LogAxis::position(double value) const {
  if (std::isnan(value)) return 0;
  return 100 * std::log(std::clamp(value, low_, high_) / low_) / std::log(high_ / low_);
}

std::vector<double> LogAxis::ticks() const {
  if (high_ / low_ < 6) return evenly_spaced(low_, high_);
  std::vector<double> ticks = per_decade(low_, high_, {1, 2, 3, 5}, 1);
  if (ticks.size() > kMostTicks - 1) ticks = per_decade(low_, high_, {1, 2, 5}, 1);
  if (ticks.size() > kMostTicks) ticks = per_decade(low_, high_, {1, 3}, 1);
  for (int stride = 1; ticks.size() > kMostTicks; ++stride) {
    ticks = per_decade(low_, high_, {1}, stride);
  }
  return ticks;
}

}  // namespace kg::render
