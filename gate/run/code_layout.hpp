#pragma once

#include <functional>
#include <memory>

#include "gate/run/conclude.hpp"
#include "gate/run/scheduler.hpp"

namespace kg::run {

/// A second timing of a cell that is slower, with the code of both sides aligned alike.
struct LayoutTrial {
  /// Null where the target has no other layout.
  std::function<std::unique_ptr<harness::PairSource>()> aligned_pairs;
  stats::Policy policy;
  std::uint64_t seed = 0;
  /// Of the run, or of the kernel if it has its own.
  double time_budget = 0;
};

/// An edit anywhere in a library moves its loops, and that alone can cost one half its time again.
/// If the slowdown is shown to go away, the cell takes the second timing.
/// Either way it gets a note.
void rule_out_code_layout(CellTiming& timed, const LayoutTrial& trial, const Clock& clock,
                          Progress& progress);

}  // namespace kg::run
