#pragma once

#include <functional>

#include "harness/verify/trial_runner.hpp"

namespace kg::harness {

/// Runs the correctness stages and the anti-cheat checks. A compiled runtime gets those that keep
/// one shape. Without a base, head stands in for it, and the checks that need one are skipped.
/// Throws Fault when base or the set-up is to blame.
Verification run_checks(KernelCase& subject, Runtime runtime, const std::vector<Sizes>& timed_sizes,
                        const std::function<void(Check)>& on_start);

}  // namespace kg::harness
