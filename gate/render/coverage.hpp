#pragma once

#include <string>
#include <vector>

#include "gate/report/report.hpp"

namespace kg::render {

inline constexpr const char* kNeverRanTitle = "Changed code that never ran";
inline constexpr const char* kNeverRanMeaning =
    "No conclusive trial reached it, so it was not verified.";

/// `3 of 5 changed lines ran`, with the files that were not built. Empty where no code changed.
std::string coverage_phrase(const report::Report& report);
/// `ops.py:3-5 in run`, or `k.cu, which no entry builds`. At most so many, and then their count.
std::vector<std::string> never_ran(const report::Report& report, std::size_t most);

}  // namespace kg::render
