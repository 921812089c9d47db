#pragma once

#include <string>

#include "gate/report/report.hpp"

namespace kg::render {

/// JUnit XML: a suite for each kernel, and in it a test for each check and each cell. Each failure
/// and error stands in exactly one test, and names are unique, as GitLab drops repeats.
std::string junit(const report::Report& report);

}  // namespace kg::render
