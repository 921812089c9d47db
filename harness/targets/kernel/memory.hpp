#pragma once

#include "harness/model/measures.hpp"
#include "harness/workers/runner.hpp"

namespace kg::harness {

/// In a worker of its own. Host memory is read from outside the process, so it counts whoever
/// allocated it. Nothing where the system does not tell.
std::optional<MemoryUse> measure_memory(Runner& runner, const std::function<Inputs()>& fresh_inputs,
                                        Runtime runtime);

}  // namespace kg::harness
