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

struct PlannedKernel {
  /// From base's config, where that has the kernel.
  config::Kernel spec;
  harness::Location head_location;
  report::Presence presence = report::Presence::both;
  /// Those of its `paths` that match no file.
  std::vector<std::string> unmatched_paths;
  /// A native kernel in the change that adds the config. Only its build can tell if base has it.
  bool may_be_new = false;
  /// How head's config puts it elsewhere, a line each.
  std::vector<std::string> moves;
  /// This shard's.
  std::vector<PlannedCell> cells;
  /// Whether this shard has anything of it to build and run.
  bool runs_here = false;
};

struct Plan {
  std::vector<PlannedKernel> kernels;
  /// Every kernel of either config, selected or not.
  std::vector<std::string> known_kernels;
  harness::Seconds time_budget{};
  /// In all shards together. A suite's are added once it is built.
  int timed_cells = 0;
  /// Equal among the shards of one run.
  std::string digest;
  std::vector<std::string> config_differences;
  /// Why base's config could not be read, in which case head's serves.
  std::string base_config_error;
};

/// Reads both configs and decides what to run. With `head_alone`, only head's is read, and every
/// kernel counts as added. Throws UsageError.
Plan make_plan(const Request& request, bool head_alone = false);
Plan make_plan(const Request& request, const Configs& configs, const Changes& changes);

harness::CellName cell_name(const config::Kernel& kernel, const PlannedCell& cell);

/// The cell as a report shows it, before anything is known of it.
report::Cell blank_cell(const config::Kernel& kernel, const harness::CellName& name);

/// What matches the files that may be the kernel's own.
git::Patterns own_patterns_of(const harness::Location& location);

/// The file that holds a kernel, as far as its config tells.
std::string file_of(const harness::Location& location);

}  // namespace kg::run
