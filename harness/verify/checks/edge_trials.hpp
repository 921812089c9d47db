#pragma once

#include "harness/verify/trial_runner.hpp"

/// The sizes and layouts at which kernels go wrong.
namespace kg::harness::checks {

/// Empty, one, prime, and beside a power of two.
std::vector<Trial> awkward_sizes(TrialRunner& trials);

/// Each size at every short length, then at every remainder of a long one, and then
/// all of them short at once. For a native kernel, whose calls at a new size cost nothing more.
std::vector<Trial> every_length(TrialRunner& trials);

/// Those sizes again, where inputs are bytes. Random ones hardly ever match each other, or the
/// zeros that a masked load fills in.
std::vector<Trial> with_common_bytes(TrialRunner& trials, const std::vector<Trial>& sizes);

/// Some of the inputs whose layout the config leaves open.
std::vector<Argument> movable_inputs(TrialRunner& trials);
std::vector<Trial> laid_out(TrialRunner& trials, const std::vector<Argument>& inputs,
                            std::initializer_list<Trial::Layout> layouts);
/// In each layout that callers commonly have.
std::vector<Trial> other_layouts(TrialRunner& trials, const std::vector<Argument>& inputs);

}  // namespace kg::harness::checks
