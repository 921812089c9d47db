#pragma once

#include <optional>

#include "harness/model/kernel_spec.hpp"
#include "harness/tensors/tensor.hpp"

namespace kg::harness {

Tolerance default_tolerance(DType dtype);

/// How far the reference itself strays, element by element.
struct Slack {
  Tensor distance;
  double multiple = 1;
  /// Whether any element may stray as far as the furthest one of its batch item.
  bool pooled = false;
};

struct Bounds {
  Tolerance tolerance;
  /// An error this small passes, whatever the output's scale.
  double floor = 0;
  /// Each item along the first axis has a scale of its own, if that axis is this long.
  std::int64_t batch = 1;
  const Slack* slack = nullptr;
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

struct Comparison {
  /// The gravest, if any.
  std::optional<Mismatch> mismatch;
  /// The largest of any batch item, relative to its scale.
  Tolerance error;
  /// The slack's RMS over the output's; for integers, the share of elements that have any.
  double slack_share = 0;
};

/// The shapes must be equal; `expected` may have a wider dtype. Integers must be equal.
Comparison compare(const Tensor& actual, const Tensor& expected, const Bounds& bounds);

/// For each element, the greater of `so_far` and the distance between the two tensors.
Tensor widened(const std::optional<Tensor>& so_far, const Tensor& one, const Tensor& another);

/// For outputs that no seed fixes: could both be samples of one distribution?
bool moments_agree(const Tensor& actual, const Tensor& expected);

}  // namespace kg::harness
