#pragma once

#include "gate/run/findings.hpp"

namespace kg::run {

/// Whether this machine's GPU was shown to get the same work from both sides.
bool is_the_same_on_this_gpu(const harness::GpuEvidence& gpu, std::size_t cell);

/// Rules on `gpu_code` and on Triton's interpreter, and says whether a GPU has more to tell. After
/// all else that can fail.
void rule_on_gpu(const Evidence& evidence, const PlannedEntry& entry, Findings& findings,
                 Conclusion& result);

}  // namespace kg::run
