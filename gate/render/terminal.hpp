#pragma once

#include <string>

#include "gate/report/report.hpp"

namespace kg::render {

/// The whole report, from its failures to its verdict. Only `verbose` lists the checks that passed.
std::string terminal(const report::Report& report, bool colour, bool verbose = false);

}  // namespace kg::render
