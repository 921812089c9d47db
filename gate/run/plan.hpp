#pragma once

#include "gate/run/changes.hpp"
#include "gate/run/configs.hpp"
#include "harness/targets/target.hpp"

namespace kg::run {

struct PlannedCell {
  std::size_t case_index = 0;
  harness::Runtime runtime = harness::Runtime::pytorch_eager;
  harness::DType dtype = harness::DType::float32;
  std::optional<std::int64_t> batch;
};

struct PlannedEntry {
  /// From base's config, where that has the kernel.
  config::Kernel spec;
  harness::Location head_location;
  report::Presence presence = report::Presence::both;
  /// Those of its `paths` that match no file.
  std::vector<std::string> unmatched_paths;
  /// The change adds the config, so only loading can tell whether base has it.
  bool may_be_new = false;
  /// How head's config renames it or puts it elsewhere, a line each.
  std::vector<std::string> moves;
  /// The kernel before it whose build it may count on, having none of its own.
  harness::PerSide<std::optional<config::Kernel>> lender;
  /// Those that get a line in the report, whether they run or not.
  std::vector<harness::Check> checks;
  /// In all shards. A suite's are known only once it is prepared.
  std::vector<PlannedCell> cells;
  /// The run's cells are dealt to the shards in turn, and this entry's first has this turn.
  std::size_t first_turn = 0;
  report::Shard shard;
  /// Whether this shard has anything of it to build and run.
  bool runs_here = false;
  bool fits_a_lane = false;
  /// Whether the run or base's config asks for Triton's interpreter.
  bool may_interpret = false;
  /// Whether torch's profiler can see into it.
  bool has_ops = false;
  /// Then what is gated may be the interpreter's own packages.
  bool has_two_interpreters = false;
  bool head_chose_interpreter = false;

  [[nodiscard]] bool is_dealt(std::size_t cell) const {
    return static_cast<int>((first_turn + cell) % shard.count) == shard.index - 1;
  }
};

struct Plan {
  std::vector<PlannedEntry> entries;
  /// Every kernel of either config, selected or not.
  std::vector<std::string> known_names;
  harness::Seconds time_budget{};
  /// In all shards together. A suite's are added once it is built.
  int timed_cells = 0;
  /// Equal among the shards of one run.
  std::string digest;
  std::vector<std::string> config_differences;
  /// Why base's config could not be read, in which case head's serves.
  std::string base_config_error;
  /// Only for a change that is yet to merge, with every entry selected, since any of them may be
  /// the one to run a line.
  bool fail_on_uncovered = false;
  git::Patterns coverage_paths;
};

/// Reads both configs and decides what to run. With `head_alone`, only head's is read, and every
/// kernel counts as added. Throws UsageError.
Plan make_plan(const Request& request, bool head_alone = false);
Plan make_plan(const Request& request, Configs configs, const Changes& changes);

harness::CellEvidence outline_of(const config::Kernel& kernel, const PlannedCell& cell);
/// As report::label_of().
std::string label_of(const harness::CellName& name);

/// The cell as a report shows it, before anything is known of it.
report::Cell blank_cell(const config::Kernel& kernel, const harness::CellName& name);

/// What matches the files that may be the kernel's own.
git::Patterns own_patterns_of(const harness::Location& location);

/// The file that holds a kernel, as far as its config tells.
std::string file_of(const harness::Location& location);

}  // namespace kg::run
