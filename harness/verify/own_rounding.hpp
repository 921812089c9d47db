#pragma once

#include "harness/tensors/calls.hpp"

/// How far the reference's own sums lie from the truth, where it cannot run in float64.
namespace kg::harness {

/// One result of the reference's, with the processor rounding in each direction.
struct Rounded {
  const Tensor& nearest;
  const Tensor& up;
  const Tensor& down;
};

/// An answer that is as honest as `nearest`, and about as far from it as the truth is. `usual` is
/// the size of the result's values on ordinary inputs.
Tensor as_far_as_the_truth(const Inputs& inputs, const Rounded& result, double usual);

}  // namespace kg::harness
