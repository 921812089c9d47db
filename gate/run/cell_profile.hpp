#pragma once

#include "gate/report/report.hpp"
#include "harness/targets/target.hpp"

namespace kg::run {

/// Profiles one side of the target's cell `index`. Writes a Chrome trace where `trace` is not
/// empty. Throws Fault.
std::optional<report::Profile> profile_cell(harness::Target& target, std::size_t index,
                                            harness::Side side, const report::Cell& cell,
                                            const std::filesystem::path& trace = {});

}  // namespace kg::run
