#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "harness/tensors/tensor.hpp"

namespace kg::harness {

enum class Family {
  normal,
  uniform,
  lognormal,
  heavy_tailed,
  bimodal,
  sparse,
  whole_numbers,
  spiky,
  ramp,
  mixed_magnitudes,
  mixed_rows,
  positive,
  constant,
};

/// `offset + scale * x`, where x is of the family and about 1 in size.
struct Distribution {
  Family family = Family::normal;
  double scale = 1;
  double offset = 0;
  /// How far the family is taken, from 0 to 1: how sparse, how heavy, how mixed.
  double strength = 0.5;
  bool operator==(const Distribution&) const = default;
};

std::string describe(const Distribution& distribution);

/// What the config promises about an input's values.
struct ValueConstraints {
  /// Half-open. The ordinary distribution fills it evenly; others crowd its ends or its middle.
  /// Where one end is infinite, values are measured from the other.
  std::optional<std::pair<double, double>> range;
  std::vector<double> extra_values;
  /// The input's maker sees to this, once it has done all else to the values.
  bool is_sorted = false;
  /// Whether `range` is no promise, so that a trial may ask for natural_bounds() instead.
  bool only_seen = false;
};

/// What values that were seen in this range may be taken to keep to: their sign, and the bounds of
/// a probability or a cosine. Nothing if they could be any.
std::optional<std::pair<double, double>> natural_bounds(std::pair<double, double> seen);

/// The least and the greatest value of the dtype that lie in the range.
std::pair<double, double> ends_of(DType dtype, std::pair<double, double> range);

Tensor generate(DType dtype, const Shape& shape, const Distribution& distribution,
                const ValueConstraints& constraints, std::uint64_t seed);

/// Every byte the same.
Tensor filled(DType dtype, const Shape& shape, std::uint8_t byte);

/// Moves values that the project's own code drew towards a distribution. Equal values stay equal
/// and zeros stay zero, so a symmetric or triangular matrix remains one.
Tensor redistributed(const Tensor& drawn, const Distribution& distribution);

/// Each value times a random factor near 1. Zeros and signs stay.
Tensor jittered(const Tensor& tensor, std::uint64_t seed);

/// `tensor`, with the elements in [begin, end) of the flattened order taken from `donor`.
Tensor spliced(const Tensor& tensor, const Tensor& donor, std::int64_t begin, std::int64_t end);

/// The same values in the reverse order: every sum and checksum of them is as it was.
Tensor reversed(const Tensor& tensor);

}  // namespace kg::harness
