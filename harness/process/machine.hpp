#pragma once

#include <sys/types.h>

#include <cstdint>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

/// What /proc and /sys say of this machine and its processes.
namespace kg::harness {

/// Capped by affinity and by the cgroup's quota.
int usable_cores();
/// Capped by the cgroup's limit.
std::uint64_t usable_memory();
std::string cpu_model();
/// All that a compiler may tune for: the maker, the model and the instructions.
std::string cpu_identity();
std::string system_name();

/// A line of /proc/PID/status, such as `VmHWM`, in bytes.
std::optional<std::uint64_t> process_bytes(pid_t pid, std::string_view field);
/// Whether it is gone, or only waits for its parent to reap it.
bool has_exited(pid_t pid);
std::vector<pid_t> children_of(pid_t parent);
/// Cheap enough to ask often, but it may miss a process that is just being adopted.
std::vector<pid_t> descendants_of(pid_t ancestor);
/// Starts `VmHWM` afresh. False where the system cannot.
bool reset_peak_memory(pid_t pid);
std::vector<std::filesystem::path> mapped_libraries(pid_t pid);

/// Counters since boot, in seconds.
struct Load {
  double wall = 0;
  /// CPU time that the hypervisor gave to other guests.
  double stolen = 0;
  /// Time for which the cgroup's quota held its processes back.
  double throttled = 0;
  /// Times that a core slowed down for heat.
  double thermal_events = 0;
};

Load current_load();

/// The time that the process's main thread has run, and has waited for a core, in seconds.
struct Scheduling {
  double running = 0;
  double waiting = 0;
};

Scheduling scheduling_of(pid_t pid);

}  // namespace kg::harness
