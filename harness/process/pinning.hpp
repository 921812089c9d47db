#pragma once

#include <sys/types.h>

#include <span>

namespace kg::harness {

/// Gives the busy threads of each process a core apiece, the same cores for every process. Cores
/// differ in speed from moment to moment, and a thread that wakes may land on any of them.
///
/// It pins none of them if one has more busy threads than there are cores, or starts threads as it
/// goes: those would inherit a single core. The processes should have run their work once.
bool pin_alike(std::span<const pid_t> processes);

}  // namespace kg::harness
