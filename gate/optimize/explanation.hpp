#pragma once

#include <string>
#include <vector>

#include "gate/optimize/loop.hpp"

/// What a winner's commit and pull request say of it.
namespace kg::optimize {

/// For each timed cell: its label, both times, the speedup and its interval.
std::vector<std::string> timing_lines(const report::Report& report, const std::string& kernel);
/// The machine, and head's libraries.
std::string setting_of(const report::Report& report, const std::string& kernel);

/// The model's words as a quotation that closes no issue, calls nobody and skips no CI.
std::string quoted_for_a_commit(const std::vector<std::string>& lines);

}  // namespace kg::optimize
