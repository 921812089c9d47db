#pragma once

#include "gate/record/calls.hpp"

namespace kg::record {

/// The most elements of a tensor whose values are stored.
inline constexpr std::int64_t kMostStored = 65'536;

struct Watch {
  std::filesystem::path root;
  std::vector<std::string> command;
  /// `MODULE:NAME` or `FILE.py:NAME`. With none, all of the project's own code but its tests.
  std::vector<std::string> entries;
  bool stores_data = true;
};

struct Observed {
  std::vector<Call> calls;
  /// How the command ended, if it failed: `exited with status 1`.
  std::string failure;
};

/// Runs the command on the gate's own streams, with an observer in each Python that it starts.
/// Ctrl-C goes to the command. The calls have been through screen().
/// Throws UsageError if it cannot start.
Observed observe(const Watch& watch);

}  // namespace kg::record
