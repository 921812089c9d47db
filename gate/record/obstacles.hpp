#pragma once

#include "gate/record/calls.hpp"

namespace kg::record {

/// Why the call cannot become a case, if it cannot.
std::optional<Obstacle> obstacle_in(const Call& call);

}  // namespace kg::record
