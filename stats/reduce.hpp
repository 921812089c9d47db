#pragma once

#include "stats/samples.hpp"

namespace kg::stats {

/// One pair in three numbers. The ratios are log(head / base), so a positive one is a slowdown.
struct Observation {
  int generation = 0;
  /// Of the calls that nothing held up: precise, but blind to a kernel's occasional slow call.
  double typical_ratio = 0;
  /// Of the mean times: what users pay for, but at the mercy of every interruption.
  double mean_ratio = 0;
  double base_mean_ns = 0;
};

/// Throws std::invalid_argument unless both sides have the same calls, at least one, and every time
/// is finite and not negative.
Observation reduce(const Pair& pair);

}  // namespace kg::stats
