#pragma once

#include <array>
#include <cstddef>
#include <utility>
#include <vector>

#include "stats/reduce.hpp"

namespace kg::stats {

/// A distribution on the line whose log density is linear between knots.
class Density {
 public:
  /// `heights` need not be normalised, but must be positive.
  Density(std::vector<double> knots, std::vector<double> heights);

  [[nodiscard]] double at(double x) const;
  [[nodiscard]] double mass_below(double x) const;
  /// Two nearby knots with that quantile between them.
  [[nodiscard]] std::pair<double, double> bracket(double mass) const;

 private:
  [[nodiscard]] std::size_t segment_of(double x) const;

  std::vector<double> knots_;
  std::vector<double> heights_;
  std::vector<double> slopes_;
  std::vector<double> below_;
};

/// The posterior of the centre of noisy log ratios.
///
/// A value is Student-t (3 degrees of freedom) around the centre, or else an outlier from a wide
/// Cauchy. Its scale has two parts: the value's own error, and the scatter between processes, which
/// is unknown and is integrated out on a grid.
class Location {
 public:
  /// The prior of the centre is Cauchy around zero, `prior_width` wide.
  explicit Location(double prior_width) : prior_width_(prior_width) {}

  void add(LogRatio value) { values_.push_back(value); }
  [[nodiscard]] double prior_at(double centre) const;
  /// Needs a value. Takes constant time for each new value, amortised.
  [[nodiscard]] Density posterior();

 private:
  static constexpr std::size_t kCentres = 81;
  static constexpr std::size_t kScales = 16;
  using ByScale = std::array<float, kScales>;

  void lay_grid(std::size_t count);
  void absorb(LogRatio value);

  double prior_width_;
  std::vector<LogRatio> values_;
  std::size_t absorbed_ = 0;
  std::size_t grid_count_ = 0;
  std::vector<double> centres_;
  ByScale variances_{};
  /// Unnormalised mass by centre and scatter. Products, since logarithms cost tenfold.
  std::vector<ByScale> mass_;
  std::vector<double> marginal_;
  double peak_ = 1;
};

}  // namespace kg::stats
