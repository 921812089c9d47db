#pragma once

#include "harness/targets/kernel/change.hpp"
#include "harness/targets/kernel/kernel_workers.hpp"

namespace kg::harness {

/// The part of the change that may alter the speed of calls with these inputs, or nothing if none
/// can. It makes a few such calls on each side, in workers that trace them.
std::optional<std::string> reach_of(TreeChange& change, KernelWorkers& workers,
                                    const std::function<Inputs()>& fresh_inputs, bool compiled);

/// As reach_of(), for a kernel that is not worth tracing: any change to a file that it has loaded
/// counts.
std::optional<std::string> reach_by_files(TreeChange& change, KernelWorkers& workers);

}  // namespace kg::harness
