#pragma once

#include <cmath>
#include <optional>

#include "harness/tensors/tensor.hpp"

namespace kg::harness {

/// Of a tensor's finite values.
struct Summary {
  std::int64_t finite = 0;
  std::int64_t not_finite = 0;
  double least = 0;
  double greatest = 0;
  double mean = 0;
  double deviation = 0;
  /// The mean size.
  double magnitude = 0;
  bool whole_numbers = true;

  [[nodiscard]] double rms() const { return std::hypot(mean, deviation); }
  [[nodiscard]] double peak() const { return greatest > -least ? greatest : -least; }
};

Summary summarise(const Tensor& tensor, std::optional<double> left_out = {});

}  // namespace kg::harness
