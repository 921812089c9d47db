#pragma once

#include "gate/config/settings.hpp"

namespace kg::config {

/// One entry of `suites:`, with what the top level hands down.
Kernel read_suite(const Node& map, Settings settings);

}  // namespace kg::config
