#pragma once

#include <functional>

#include "gate/report/report.hpp"

namespace kg::report {

/// Counts all else as having run. A file that is `unbuilt` is asked for as line 0.
void keep_missed(Coverage& coverage,
                 const std::function<bool(const std::string& file, int line)>& is_missed);
/// A line has run if it has in either.
void add_coverage(std::optional<Coverage>& whole, const std::optional<Coverage>& part);

/// Adds the findings of `on_uncovered: fail`. A shard gets none, since another may run its lines,
/// and neither does a run whose checks broke off.
void rule_on_coverage(Report& report);

/// `ops.py:3-5`, or the file alone where it has no lines.
std::string span_of(const Missed& missed);
/// `ops.py:3-5 in Model.forward`
std::string place_of(const Missed& missed);

}  // namespace kg::report
