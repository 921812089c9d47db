#pragma once

#include "harness/model/verification.hpp"
#include "harness/verify/verifier.hpp"

namespace kg::harness {

struct CheckPlan {
  std::vector<Sizes> timed_sizes;
  /// A failure ends the run, so that one cause is one failure. A failure of these does not.
  std::set<Check> accepted;
  std::function<void(Check)> on_start = [](Check) {};
};

/// Runs the checks of the table in harness/model/checks.hpp. A compiled runtime gets those that
/// keep one shape. Without a base or a reference, those that need one are skipped. Throws Fault
/// when base or the set-up is to blame.
Verification run_checks(Verifier& verifier, const Sides& sides, const CheckPlan& plan);

}  // namespace kg::harness
