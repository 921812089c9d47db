#pragma once

#include <string>
#include <vector>

#include "harness/process/command.hpp"

namespace kg::harness {

/// A command as bytes, on its way to the process that starts it.
std::string packed(const Command& command);
Command unpacked(const std::string& bytes);

/// Starts the command as a child of this process, in a session of its own, with `descriptors` as
/// its 0, 1, 2 and so on. Gives its pid, or minus errno.
pid_t launch(const Command& command, const std::vector<int>& descriptors);

}  // namespace kg::harness
