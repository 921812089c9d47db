#pragma once

#include "gate/record/choose.hpp"
#include "gate/record/probe.hpp"

namespace kg::record {

/// Sees that the first cases which add lines can each be timed at a size where the work outweighs
/// the overhead, by adding a grown one where need be. Sizes go by counted elements, not by a clock.
/// With `only_those`, no other case is timed, and a grown one may take its original's place.
/// One that is far too large then gets fewer stored integers.
void add_grown_cases(Choice& choice, const Probe& probe, bool only_those);

}  // namespace kg::record
