#pragma once

#include "gate/run/kernel_run.hpp"
#include "gate/run/workshop.hpp"

namespace kg::run {

/// Takes every kernel of the plan through the gate, and adds what it finds to the context's report,
/// in the plan's order. Kernels may be verified side by side, but never while one is timed.
/// `timed_cells` is the plan's, which follows what is learnt. Progress must bear several threads.
void run_kernels(const Context& context, const Workshop& workshop, int& timed_cells);

}  // namespace kg::run
