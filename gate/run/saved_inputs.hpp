#pragma once

#include <filesystem>

#include "gate/report/report.hpp"

namespace kg::run {

/// Moves each finding's saved trial from the gate's own folder to one under `into`, and has the
/// finding say so. Only once the run is over, since the inputs show what it draws.
void publish_saved_inputs(report::Report& report, const std::filesystem::path& into);

}  // namespace kg::run
