#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "gate/report/profile.hpp"

namespace kg::render {

/// Amdahl's law: the speedup of the whole when a `share` of it runs `factor` times as fast.
/// `factor` may be infinite.
double amdahl(double share, double factor);

/// The op with most to gain, and what it would give, in one sentence.
std::string biggest_lever(const report::Profile& profile);

/// A table for each profile, of its `top` hottest ops and one row for the rest.
std::string profile_text(const std::vector<report::Profile>& profiles, std::size_t top,
                         bool colour);

}  // namespace kg::render
