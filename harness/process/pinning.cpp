#include "harness/process/pinning.hpp"

#include <fmt/format.h>
#include <sched.h>

#include <algorithm>
#include <ctime>
#include <filesystem>
#include <optional>
#include <vector>

#include "harness/process/machine.hpp"

namespace kg::harness {
namespace {

/// Of the process's CPU time.
constexpr double kBusyShare = 0.02;

/// From the one that this process is on, which is the likeliest to be free.
std::vector<int> allowed_cores() {
  cpu_set_t allowed;
  std::vector<int> cores;
  if (sched_getaffinity(0, sizeof allowed, &allowed) != 0) return cores;
  for (int core = 0; core < CPU_SETSIZE; ++core) {
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  std::ranges::rotate(cores, std::ranges::find(cores, sched_getcpu()));
  return cores;
}

/// The main thread first. Nothing if threads that have ended did part of the work.
std::optional<std::vector<pid_t>> busy_threads(pid_t process) {
  clockid_t clock = 0;
  timespec used{};
  if (clock_getcpuclockid(process, &clock) != 0 || clock_gettime(clock, &used) != 0)
    return std::nullopt;
  const double total = static_cast<double>(used.tv_sec) + static_cast<double>(used.tv_nsec) / 1e9;
  double by_the_living = 0;
  std::vector<pid_t> busy{process};
  std::error_code error;
  for (const auto& task :
       std::filesystem::directory_iterator(fmt::format("/proc/{}/task", process), error)) {
    const pid_t thread = std::stoi(task.path().filename());
    const double running = scheduling_of(thread).running;
    by_the_living += running;
    if (thread != process && running > kBusyShare * total) busy.push_back(thread);
  }
  if (total - by_the_living > kBusyShare * total) return std::nullopt;
  return busy;
}

}  // namespace

bool pin_alike(std::span<const pid_t> processes) {
  const std::vector<int> cores = allowed_cores();
  std::vector<std::vector<pid_t>> all;
  for (const pid_t process : processes) {
    const auto threads = busy_threads(process);
    if (!threads || threads->size() > cores.size()) return false;
    all.push_back(*threads);
  }
  for (const std::vector<pid_t>& threads : all) {
    for (std::size_t index = 0; index < threads.size(); ++index) {
      cpu_set_t one;
      CPU_ZERO(&one);
      CPU_SET(cores[index], &one);
      sched_setaffinity(threads[index], sizeof one, &one);
    }
  }
  return true;
}

}  // namespace kg::harness
