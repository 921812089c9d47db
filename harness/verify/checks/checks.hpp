#pragma once

#include <string>

#include "harness/verify/trial_runner.hpp"

/// One file each. A check throws Failure, or returns a few words on what it did to this kernel.
/// Where it made no trial at all, the words say why.
namespace kg::harness::checks {

#define KERNELGATE_ROW(name, ...) std::string name(TrialRunner& trials);
#define KERNELGATE_NO_ROW(...)
KERNELGATE_CHECKS(KERNELGATE_ROW, KERNELGATE_NO_ROW)
#undef KERNELGATE_ROW
#undef KERNELGATE_NO_ROW

inline constexpr const char* kNoFreeInputs =
    "no input's values are the gate's to choose; declare the unstructured ones under `inputs:`";

/// Whether any has 16 bits or fewer, and so keeps only two or three digits beside an offset.
bool are_coarse(const std::vector<Argument>& inputs);
/// At most `most`, picked by the seed. A list of a hundred tensors is not worth a trial for each.
std::vector<Argument> some_of(std::vector<Argument> inputs, std::size_t most, Random& random);
/// As attempt_all(), for trials that leave a `seen_range`.
void attempt_beyond_seen(TrialRunner& trials, const std::vector<Trial>& all);
/// Inputs with many equal values, at the timed sizes. See ties.cpp.
void attempt_ties(TrialRunner& trials);
/// Whatever a library makes of infinities and NaNs, it must not reach outside its memory, nor give
/// its caller a position that does. See bounds.cpp.
void check_bounds(TrialRunner& trials, const std::vector<Trial>& not_finite);
/// Indices into a table of more than 2^31 elements. See vast_tables.cpp.
void attempt_vast_tables(TrialRunner& trials);
/// "`x`, `w` and 3 more"
std::string listed(const std::vector<std::string>& names);
std::string listed(const std::vector<Argument>& inputs);

}  // namespace kg::harness::checks
