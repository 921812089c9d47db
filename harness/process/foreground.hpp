#pragma once

#include "harness/process/command.hpp"

namespace kg::harness {

/// Runs a user's own command on the gate's streams, and gives its wait status. SIGINT, SIGTERM and
/// SIGHUP are handed on to it, and it may take its time. After SIGINT the gate goes on; after the
/// others this throws Interrupted. Throws std::system_error if the program cannot start.
int run_in_foreground(const Command& command);

}  // namespace kg::harness
