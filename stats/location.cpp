#include "stats/location.hpp"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <utility>

#include "stats/order.hpp"

namespace kg::stats {
namespace {

constexpr double kOutlierShare = 0.1;
constexpr double kOutlierWidth = 0.25;
/// The prior of the scatter between processes is log-normal.
constexpr double kUsualScale = 0.02;
constexpr double kLogScaleSpread = 1.2;
constexpr double kSmallestScale = 1e-4;
/// Keeps products clear of subnormal numbers, which are slow.
constexpr float kLeastMass = 1e-24F;
constexpr double kStudentPeak = 2 / (std::numbers::pi * std::numbers::sqrt3);

double cauchy(double x, double width) {
  return width / (std::numbers::pi * (width * width + x * x));
}

/// The integral of exp(slope * t) from 0 to `length`.
double area(double slope, double length) {
  return slope == 0 ? length : std::expm1(slope * length) / slope;
}

/// How many of `count` values place the grid. A fixed schedule, so that a posterior does not depend
/// on how often it was asked for.
std::size_t grid_count_for(std::size_t count) {
  std::size_t step = 1;
  while (step + 1 + step / 3 <= count) step += 1 + step / 3;
  return step;
}

}  // namespace

Density::Density(std::vector<double> knots, std::vector<double> heights)
    : knots_(std::move(knots)),
      heights_(std::move(heights)),
      slopes_(knots_.size()),
      below_(knots_.size()) {
  for (std::size_t i = 0; i + 1 < knots_.size(); ++i) {
    const double length = knots_[i + 1] - knots_[i];
    slopes_[i] = std::log(heights_[i + 1] / heights_[i]) / length;
    const double rise = heights_[i + 1] - heights_[i];
    const bool flat = std::abs(rise) < 1e-9 * heights_[i];
    below_[i + 1] = below_[i] + (flat ? heights_[i] * length : rise / slopes_[i]);
  }
  const double total = below_.back();
  for (double& height : heights_) height /= total;
  for (double& mass : below_) mass /= total;
}

std::size_t Density::segment_of(double x) const {
  return static_cast<std::size_t>(std::upper_bound(knots_.begin(), knots_.end(), x) -
                                  knots_.begin() - 1);
}

double Density::at(double x) const {
  if (x < knots_.front() || x > knots_.back()) return 0;
  const std::size_t i = segment_of(x);
  return heights_[i] * std::exp(slopes_[i] * (x - knots_[i]));
}

double Density::mass_below(double x) const {
  if (x <= knots_.front()) return 0;
  if (x >= knots_.back()) return 1;
  const std::size_t i = segment_of(x);
  return std::min(1.0, below_[i] + heights_[i] * area(slopes_[i], x - knots_[i]));
}

std::pair<double, double> Density::bracket(double mass) const {
  const auto above = std::upper_bound(below_.begin() + 2, below_.end() - 2, mass) - below_.begin();
  return {knots_.begin()[above - 2], knots_.begin()[above + 1]};
}

double Location::prior_at(double centre) const { return cauchy(centre, prior_width_); }

void Location::lay_grid(std::size_t count) {
  std::vector<double> first(count);
  for (std::size_t i = 0; i < count; ++i) first[i] = values_[i].value;
  const double middle = median(first);
  for (std::size_t i = 0; i < count; ++i)
    first[i] = std::hypot(first[i] - middle, values_[i].error);
  const auto n = static_cast<double>(count);
  const double seen = std::log(std::max(median(first), kSmallestScale));
  const double log_scale = ((n - 1) * seen + std::log(kUsualScale)) / n;

  ByScale prior{};
  // Further down than up, since the values' own errors may be all that was seen.
  const double reach = 0.7 + 3.5 / std::sqrt(n);
  for (std::size_t s = 0; s < kScales; ++s) {
    const double at =
        log_scale + std::lerp(-reach - 1.5, reach, static_cast<double>(s) / (kScales - 1));
    const double z = (at - std::log(kUsualScale)) / kLogScaleSpread;
    variances_[s] = static_cast<float>(std::exp(2 * at));
    prior[s] = static_cast<float>(std::exp(-z * z / 2));
  }

  // Knots are dense within a few standard errors, and reach past zero however large the change.
  const double dense = 3 * std::exp(log_scale) / std::sqrt(n);
  const double span = std::asinh((std::abs(middle) + 2 + 4 * dense) / dense);
  centres_.resize(kCentres);
  marginal_.resize(kCentres);
  mass_.resize(kCentres);
  for (std::size_t c = 0; c < kCentres; ++c) {
    centres_[c] =
        middle + dense * std::sinh(span * (2 * static_cast<double>(c) / (kCentres - 1) - 1));
    const auto height = static_cast<float>(prior_at(centres_[c]));
    for (std::size_t s = 0; s < kScales; ++s) mass_[c][s] = prior[s] * height;
  }
  grid_count_ = count;
  absorbed_ = 0;
  peak_ = 1;
}

void Location::absorb(LogRatio value) {
  const double rescale = 1 / peak_;
  ByScale thirds{};
  ByScale peaks{};
  for (std::size_t s = 0; s < kScales; ++s) {
    const double precision = 1 / (variances_[s] + value.error * value.error);
    thirds[s] = static_cast<float>(precision / 3);
    peaks[s] =
        static_cast<float>(rescale * (1 - kOutlierShare) * kStudentPeak * std::sqrt(precision));
  }
  for (std::size_t c = 0; c < kCentres; ++c) {
    const double distance = value.value - centres_[c];
    const auto outlier =
        static_cast<float>(rescale * kOutlierShare * cauchy(distance, kOutlierWidth));
    const auto square = static_cast<float>(distance * distance);
    ByScale& mass = mass_[c];
    // Left as a loop, the compiler makes vector code of it.
#pragma GCC unroll 1
    for (std::size_t s = 0; s < kScales; ++s) {
      const float tail = 1 + square * thirds[s];
      mass[s] = mass[s] * (outlier + peaks[s] / (tail * tail)) + kLeastMass;
    }
    marginal_[c] = std::reduce(mass.begin(), mass.end());
  }
  peak_ = *std::max_element(marginal_.begin(), marginal_.end());
}

Density Location::posterior() {
  if (const std::size_t count = grid_count_for(values_.size()); count != grid_count_) {
    lay_grid(count);
  }
  for (; absorbed_ < values_.size(); ++absorbed_) absorb(values_[absorbed_]);
  return {centres_, marginal_};
}

}  // namespace kg::stats
