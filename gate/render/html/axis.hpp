#pragma once

#include <vector>

namespace kg::render {

/// A logarithmic axis, on which twice as fast and half as fast lie equally far from the middle.
class LogAxis {
 public:
  /// Spans the values that are positive and finite, with a margin.
  explicit LogAxis(const std::vector<double>& values);

  /// From 0 to 100. A value off the axis lands on its end.
  [[nodiscard]] double position(double value) const;
  /// A few round values.
  [[nodiscard]] std::vector<double> ticks() const;

 private:
  double low_ = 1;
  double high_ = 1;
};

}  // namespace kg::render
