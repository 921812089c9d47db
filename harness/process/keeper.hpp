#pragma once

#include <sys/types.h>

#include <optional>
#include <vector>

#include "harness/process/command.hpp"

/// Each command runs below a keeper, which adopts whatever the command orphans. No change of group
/// or session takes a process out of its reach.
namespace kg::harness::keeper {

/// Takes a socket to the gate, the packed command, and the command's own descriptors. It tells the
/// command's pid, or minus errno. Once the command ends or the gate hangs up, it ends every process
/// below itself, and tells the wait status. Expects all signals to be blocked.
///
/// A number that it hears is a signal for the command's group. It then waits for the whole group,
/// since a shell may die while its Python still cleans up. One more signal ends that wait.
void serve(std::vector<Descriptor> descriptors);

/// Gives a new keeper's socket, and its command's pid. Throws if the program cannot start.
std::pair<Descriptor, pid_t> start(const Command& command, const std::vector<int>& descriptors);

/// The next number that a keeper tells. Nothing if it is gone.
std::optional<int> hear(int socket);

/// Removes what a killed process had no time to: LLVM's OpenMP keeps a file in /dev/shm for each.
void remove_litter_of(pid_t pid);

}  // namespace kg::harness::keeper
