#pragma once

#include <string>
#include <vector>

#include "gate/report/report.hpp"

/// Questions that several rooms ask of a report.
namespace kg::report {

/// Slower, over the memory limit, undecided, untimed, same, faster; within each, slowest first.
std::vector<const Cell*> worst_first(const Report& report);
/// The report's kernels, and a bare one for each that only its cells name.
std::vector<Kernel> kernels_of(const Report& report);
/// In the report's order.
std::vector<const Cell*> cells_of(const Report& report, const std::string& kernel);
/// Faster or slower, so that its speedup is a result.
bool is_changed(const Cell& cell);
/// Left untimed, since the change cannot reach it.
bool is_skipped(const Cell& cell);
/// Whether there is nothing to say of it but that it passed and all its cells were skipped.
bool is_skipped(const Report& report, const Kernel& kernel);
/// 1 for a cell that was not timed.
double speedup_of(const Cell& cell);

/// Whether its check is about the price of a result, and not about its being right.
bool is_about_cost(const Finding& finding);
/// Whether it passed, or was excused from, every check on its results.
bool is_right(const Report& report, const std::string& kernel);
/// Any failure can be accepted; of the errors, a broken base and a suspected slowdown. A missing
/// device or the wrong code in head is nothing that a change can have meant.
bool can_accept_error(const Finding& error);

/// The largest that any undecided cell's interval allows, as a fraction. 0 if none allows any.
double slowdown_not_ruled_out(const Report& report);

/// The `time_budget`, in seconds, that would probably settle the undecided cells. A run starts from
/// nothing, so it needs what this one spent and what its open cells lack.
double budget_to_settle(const Report& report);

}  // namespace kg::report
