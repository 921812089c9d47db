#pragma once

#include "gate/run/plan.hpp"

namespace kg::run {

/// Where a run's targets come from, and where they may be verified side by side.
struct Workshop {
  struct OpenLane {
    harness::Lane* lane = nullptr;
    /// How many of its workers have run out of time or been killed, which may be the others' doing.
    std::function<int()> starved_workers;
  };

  std::function<std::unique_ptr<harness::Target>(const PlannedEntry&)> make;
  /// Opens a lane for the calling thread, and closes it once `use` has returned.
  std::function<void(const std::function<void(const OpenLane&)>& use)> with_lane;
  /// How many the machine has room for.
  std::size_t most_lanes = 1;
};

}  // namespace kg::run
