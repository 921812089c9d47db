#pragma once

#include "gate/run/entry_run.hpp"

namespace kg::run {

/// Takes every entry of the plan through the gate, and adds the conclusions to `report`, in the
/// plan's order. Kernels may be verified side by side, but never while one is timed.
/// `timed_cells` is the plan's, which follows what is learnt. Progress must bear several threads.
/// Throws UsageError for a mistake in the config, unless that would lose a failure.
/// Gives the changed lines that ran.
harness::Lines run_entries(const Context& context, int& timed_cells, report::Report& report);

}  // namespace kg::run
