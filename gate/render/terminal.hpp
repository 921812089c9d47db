#pragma once

#include <string>

#include "gate/report/report.hpp"

namespace kg::render {

/// The whole report, ending in its verdict.
std::string terminal(const report::Report& report, bool colour);

}  // namespace kg::render
