#pragma once

#include "harness/tensors/calls.hpp"
#include "harness/tensors/nudge.hpp"
#include "harness/verify/traits.hpp"

/// Other questions to the reference, whose answers are as honest as its first.
namespace kg::harness {

Inputs in_float64(Inputs inputs);

std::vector<Nudge> nudges_for(const Inputs& inputs);

/// With its arguments, and for the first few nudges its weights and incoming gradients, moved by a
/// rounding.
Inputs nudged(Inputs inputs, const Nudge& nudge, const Traits& traits);

}  // namespace kg::harness
