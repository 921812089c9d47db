#pragma once

#include <functional>
#include <memory>

#include "gate/run/conclude.hpp"
#include "gate/run/machine_code.hpp"
#include "gate/run/scheduler.hpp"

namespace kg::run {

/// A second timing of a cell, with the code of both sides aligned alike.
struct LayoutTrial {
  CellTiming* timed = nullptr;
  /// Null where the target has no other layout.
  std::function<std::unique_ptr<harness::PairSource>()> aligned_pairs;
  stats::Policy policy;
  std::uint64_t seed = 0;
  /// Set where only a long life shows the cell's time.
  double life_seconds = 0;
};

/// Whether its time has changed, so that the layout is worth a thought.
bool may_be_layout(const CellTiming& timed);

/// An edit anywhere in a library moves its loops, and that alone can cost one half its time again,
/// or save as much. A cell whose change is shown to go away takes the second timing, with a note.
/// The cells are one entry's, and are timed together. `code` is unset where it is not known.
void rule_out_code_layout(const std::vector<LayoutTrial>& trials,
                          const std::optional<CodeDifference>& code, double time_budget,
                          const Clock& clock, Progress& progress);

}  // namespace kg::run
