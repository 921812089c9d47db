#pragma once

#include "gate/record/calls.hpp"
#include "gate/record/test_map.hpp"
#include "gate/support/progress.hpp"
#include "harness/process/command.hpp"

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

/// A command that runs in a copy of base, and of which only the calls that reach `regions` count.
struct ChangeWatch {
  std::filesystem::path checkout;
  /// The copy's root.
  std::filesystem::path root;
  harness::Command command;
  /// The project's own Python, from the root.
  std::vector<std::string> files;
  std::vector<Region> regions;
  TestPlan tests;
  double budget_seconds = 0;
};

struct Observed {
  std::vector<Call> calls;
  /// Those that the calls' lines are numbered by.
  std::vector<Region> regions;
  /// How the command ended, if it failed: `exited with status 1`.
  std::string failure;
  /// The end of its output, unless that went to the gate's own streams.
  std::string log_tail;
  bool ran_out_of_time = false;
  /// Whether any of its Pythons was seen to import a file of the project's.
  bool imported = false;
  /// Before Python 3.12, a profiler can take the observer's place.
  bool lost_hook = false;
  TestsSeen tests;
};

/// Runs the command on the gate's own streams, with an observer in each Python that it starts.
/// Ctrl-C goes to the command. The calls have been through screen().
/// Throws UsageError if it cannot start.
Observed observe(const Watch& watch);

/// The same, out of sight and within its budget. The calls are seeded, so that they repeat.
Observed observe(const ChangeWatch& watch, Progress& progress);

/// Writes the Python that watches calls and tries them.
void write_assets(const std::filesystem::path& folder);

}  // namespace kg::record
