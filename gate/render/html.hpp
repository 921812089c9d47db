#pragma once

#include <string>

#include "gate/report/report.hpp"

namespace kg::render {

/// One page that works offline. Only its calculators need JavaScript.
std::string html(const report::Report& report);

}  // namespace kg::render
