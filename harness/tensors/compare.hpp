#pragma once

#include <optional>

#include "harness/model/kernel_spec.hpp"
#include "harness/tensors/tensor.hpp"

namespace kg::harness {

Tolerance default_tolerance(DType dtype);

/// Past the tolerance, an answer may lie this many spreads from the expected one.
inline constexpr double kSpreadMultiple = 3;

struct Bounds {
  Tolerance tolerance;
  /// Each item along the first axis has a scale of its own, if that axis is this long.
  std::int64_t batch = 1;
  /// A value that stands for "none", as in a mask, and so is no part of the scale.
  std::optional<double> filler;
  /// The size of the result's values on ordinary inputs.
  double usual = 0;
  /// How far honest answers lie from the expected one: at least, and element by element.
  double least_spread = 0;
  std::optional<Tensor> spread;
};

struct Mismatch {
  enum class Kind { not_finite, unequal, worst_element, rms };
  Kind kind = Kind::unequal;
  Shape position;
  double expected = 0;
  double actual = 0;
  /// The error that broke the bound, in the output's own units.
  double error = 0;
  double bound = 0;
  double scale = 0;
};

/// A worst element and an RMS, each relative to its batch item's scale, and the largest of any.
struct RelativeSize {
  double worst = 0;
  double rms = 0;
};

struct Comparison {
  /// The gravest, if any.
  std::optional<Mismatch> mismatch;
  RelativeSize error;
  RelativeSize spread;
  /// The elements past the tolerance where the spread is so wide that it says nothing.
  std::int64_t doubtful = 0;
};

/// The shapes must be equal; `expected` may have a wider dtype. Integers have no tolerance.
Comparison compare(const Tensor& actual, const Tensor& expected, const Bounds& bounds);

/// Widens each element of `spread` to the distance between the two. What is not finite in either
/// widens nothing.
void widen(std::optional<Tensor>& spread, const Tensor& expected, const Tensor& honest);

}  // namespace kg::harness
