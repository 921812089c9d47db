#pragma once

#include "harness/model/kernel_spec.hpp"
#include "harness/tensors/calls.hpp"

namespace kg::harness {

/// What one call takes, in the seconds of an imagined machine. It follows from counts alone, so a
/// seed gives the same trials however fast or busy the real one is.
struct Effort {
  double counted = 0;
  /// With a guess at the code that could not be counted, such as a library's.
  double guessed = 0;
};

/// `outcome` is of a call that was counted, or else has no counts.
Effort effort_of(const Inputs& inputs, const Outcome& outcome, const RunSettings& settings);

}  // namespace kg::harness
