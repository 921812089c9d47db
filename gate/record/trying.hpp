#pragma once

#include "gate/record/choose.hpp"
#include "gate/record/observe.hpp"

namespace kg::record {

/// As choose(), by what the calls show with drawn values, and with grown cases. They are tried in a
/// copy of the working tree. A call that cannot be tried there keeps what the command showed.
Chosen choose_by_trying(const Observed& observed, const std::filesystem::path& root,
                        const std::vector<config::Kernel>& existing, const Limits& limits);

}  // namespace kg::record
