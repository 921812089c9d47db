#pragma once

#include "harness/workers/runner.hpp"

namespace kg::harness {

struct MemoryUse {
  /// The most that one call holds at once, its results included and its inputs not.
  std::uint64_t peak = 0;
  /// What the first calls took and never gave back.
  std::uint64_t kept = 0;
};

/// In a worker of its own. Host memory is read from outside the process, so it counts whoever
/// allocated it. Nothing where the system does not tell.
std::optional<MemoryUse> measure_memory(Runner& runner, const std::function<Inputs()>& fresh_inputs,
                                        Runtime runtime);

}  // namespace kg::harness
