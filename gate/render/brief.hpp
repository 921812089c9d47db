#pragma once

#include <string>
#include <vector>

#include "gate/report/report.hpp"

namespace kg::render {

/// One line of JSON for a program to act on, whose size does not grow with the report's. Its fields
/// are a promise: see docs/optimize.md. `command` made the report, and is empty if it was read.
std::string brief(const report::Report& report, std::vector<std::string> command);

}  // namespace kg::render
