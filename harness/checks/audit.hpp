#pragma once

#include <functional>

#include "harness/checks/examination.hpp"

namespace kg::harness {

struct CheckOutcome {
  Check check = Check::smoke;
  /// What was tried, or why nothing was.
  std::string summary;
  int passed = 0;
  int skipped = 0;
  std::optional<Failure> failure;
};

struct Audit {
  std::vector<CheckOutcome> outcomes;
  std::vector<std::string> notes;
  std::optional<PerSide<double>> reference_error;
};

/// Runs the correctness stages and the anti-cheat checks. A compiled runtime gets those that keep
/// one shape. Without a base, head stands in for it, and the checks that need one are skipped.
/// Throws Fault when base or the set-up is to blame.
Audit audit(Subject& subject, Runtime runtime, const std::vector<Sizes>& timed_sizes,
            const std::function<void(Check)>& on_start);

}  // namespace kg::harness
