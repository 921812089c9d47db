#pragma once

#include <string>
#include <vector>

#include <map>
#include <set>
#include "gate/report/report.hpp"

/// Questions that several rooms ask of a report.
namespace kg::report {

/// What would otherwise take a search of the whole report for each kernel or cell. One question may
/// be asked of a bare report; for many, make this once. The report must outlive it.
struct Index {
  Index(const Report& whole);

  const Report& report;
  std::map<std::string, std::vector<const Cell*>> cells;
  /// The kernels with any finding, with a failure, and with a failure of their results.
  std::set<std::string> remarked;
  std::set<std::string> failed;
  std::set<std::string> wrong;
  /// Null without cells.
  const Cell* worst = nullptr;
  double budget_to_settle = 0;
};

/// Slower, over the memory limit, undecided, untimed, same, faster; within each, slowest first.
std::vector<const Cell*> worst_first(const Report& report);
/// The report's kernels, and a bare one for each that only its cells name.
std::vector<Kernel> kernels_of(const Report& report);
/// In the report's order.
std::vector<const Cell*> cells_of(const Index& index, const std::string& kernel);
/// Faster or slower, so that its speedup is a result.
bool is_changed(const Cell& cell);
/// Left untimed, since the change cannot reach it.
bool is_skipped(const Cell& cell);
/// Whether there is nothing to say of it but that it passed and all its cells were skipped.
bool is_skipped(const Index& index, const Kernel& kernel);
/// 1 for a cell that was not timed.
double speedup_of(const Cell& cell);

struct FileChange {
  std::string path;
  /// Hashes. One is empty if that side did not load the file.
  std::string base;
  std::string head;
};
struct FileChanges {
  /// Those that both sides loaded come first.
  std::vector<FileChange> changed;
  std::size_t same = 0;
};
FileChanges file_changes(const Kernel& kernel);

/// Whether its check is about the price of a result, and not about its being right.
bool is_about_cost(const Finding& finding);
/// Whether it passed, or was excused from, every check on its results.
bool is_right(const Index& index, const std::string& kernel);
/// Any failure can be accepted; of the errors, a broken base and a suspected slowdown. A missing
/// device or the wrong code in head is nothing that a change can have meant.
bool can_accept_error(const Finding& error);

/// False only where all work for a GPU was shown to be unchanged.
bool needs_gpu(const Report& report);

/// The largest that any undecided cell's interval allows, as a fraction. 0 if none allows any.
double slowdown_not_ruled_out(const Report& report);

/// The `time_budget`, in seconds, that would probably settle the undecided cells. A run starts from
/// nothing, so it needs what this one spent and what its open cells lack.
double budget_to_settle(const Report& report);

}  // namespace kg::report
