#pragma once

#include "harness/verify/judge.hpp"

/// How many times their ordinary size a trial's values are. Less than twice counts as 1.
namespace kg::harness {

double growth_of_inputs(const Traits& traits, const Inputs& inputs);

/// Weights can add an offset in ordinary inputs up to large values, which only the outputs show.
double growth_of_outputs(const Traits& traits, const std::vector<Output>& outputs);

}  // namespace kg::harness
