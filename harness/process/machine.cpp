#include "harness/process/machine.hpp"

#include <fmt/format.h>
#include <sched.h>
#include <sys/utsname.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <set>
#include <sstream>

namespace kg::harness {
namespace {

namespace fs = std::filesystem;

/// What follows `name` on the first line that starts with it.
std::string field_of(const fs::path& file, std::string_view name) {
  std::ifstream in(file);
  for (std::string line; std::getline(in, line);) {
    if (!line.starts_with(name)) continue;
    const std::size_t start = line.find_first_not_of(" \t:", name.size());
    return start == line.npos ? "" : line.substr(start);
  }
  return "";
}

/// The numbers that `text` starts with, and zeros after them.
std::vector<double> numbers_in(const std::string& text) {
  std::vector<double> numbers(10);
  std::istringstream in(text);
  for (double& number : numbers) in >> number;
  return numbers;
}

double number_in(const fs::path& file, std::string_view name = "") {
  return numbers_in(field_of(file, name))[0];
}

/// This process's cgroup (version 2) and those above it, whose limits hold too.
std::vector<fs::path> cgroups() {
  std::vector<fs::path> folders{"/sys/fs/cgroup"};
  for (const fs::path& part : fs::path(field_of("/proc/self/cgroup", "0::")).relative_path()) {
    folders.push_back(folders.back() / part);
  }
  return folders;
}

}  // namespace

int usable_cores() {
  cpu_set_t allowed;
  double cores = sched_getaffinity(0, sizeof allowed, &allowed) == 0 ? CPU_COUNT(&allowed) : 1;
  const auto cap = [&](double quota, double period) {
    if (quota > 0 && period > 0) cores = std::min(cores, quota / period);
  };
  for (const fs::path& folder : cgroups()) {
    const std::vector<double> limit = numbers_in(field_of(folder / "cpu.max", ""));
    cap(limit[0], limit[1]);
  }
  cap(number_in("/sys/fs/cgroup/cpu/cpu.cfs_quota_us"),
      number_in("/sys/fs/cgroup/cpu/cpu.cfs_period_us"));
  return std::max(1, static_cast<int>(cores));
}

std::uint64_t usable_memory() {
  static const auto bytes = [] {
    double most = number_in("/proc/meminfo", "MemTotal") * 1024;
    std::vector<double> limits{number_in("/sys/fs/cgroup/memory/memory.limit_in_bytes")};
    for (const fs::path& folder : cgroups()) limits.push_back(number_in(folder / "memory.max"));
    for (const double limit : limits) most = limit > 0 ? std::min(most, limit) : most;
    return static_cast<std::uint64_t>(most);
  }();
  return bytes;
}

std::string cpu_model() { return field_of("/proc/cpuinfo", "model name"); }

std::string cpu_identity() {
  std::string identity;
  for (const char* field : {"vendor_id", "cpu family", "model\t", "model name", "flags",
                            "CPU implementer", "CPU part", "Features"}) {
    identity += field_of("/proc/cpuinfo", field) + '\n';
  }
  return identity;
}

std::string system_name() {
  utsname names{};
  uname(&names);
  return fmt::format("{} {} {}", names.sysname, names.release, names.machine);
}

std::optional<std::uint64_t> process_bytes(pid_t pid, std::string_view field) {
  const std::string text = field_of(fmt::format("/proc/{}/status", pid), field);
  if (text.empty()) return std::nullopt;
  return std::stoull(text) * 1024;
}

bool has_exited(pid_t pid) {
  return kill(pid, 0) != 0 ||
         field_of(fmt::format("/proc/{}/status", pid), "State").starts_with('Z');
}

std::vector<pid_t> children_of(pid_t parent) {
  std::vector<pid_t> children;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator("/proc", unreadable)) {
    const std::string name = entry.path().filename();
    if (name.find_first_not_of("0123456789") == name.npos &&
        field_of(entry.path() / "status", "PPid") == std::to_string(parent)) {
      children.push_back(std::stoi(name));
    }
  }
  return children;
}

std::vector<pid_t> descendants_of(pid_t ancestor) {
  std::vector<pid_t> found{ancestor};
  for (std::size_t at = 0; at < found.size(); ++at) {
    std::error_code ended;
    for (fs::directory_iterator thread(fmt::format("/proc/{}/task", found[at]), ended), end;
         thread != end; thread.increment(ended)) {
      std::ifstream children(thread->path() / "children");
      for (pid_t child = 0; children >> child;) found.push_back(child);
    }
  }
  found.erase(found.begin());
  return found;
}

bool reset_peak_memory(pid_t pid) {
  std::ofstream control(fmt::format("/proc/{}/clear_refs", pid));
  return static_cast<bool>(control << "5" << std::flush);
}

std::vector<fs::path> mapped_libraries(pid_t pid) {
  std::set<fs::path> libraries;
  std::ifstream maps(fmt::format("/proc/{}/maps", pid));
  for (std::string line; std::getline(maps, line);) {
    const std::size_t path = line.find('/');
    if (path != line.npos && line.find(" r-xp ") < path) libraries.emplace(line.substr(path));
  }
  return {libraries.begin(), libraries.end()};
}

Load current_load() {
  constexpr std::size_t kStealColumn = 7;
  Load load{.wall = number_in("/proc/uptime"),
            .stolen = numbers_in(field_of("/proc/stat", "cpu "))[kStealColumn] /
                      static_cast<double>(sysconf(_SC_CLK_TCK)),
            .throttled = number_in("/sys/fs/cgroup/cpu/cpu.stat", "throttled_time") / 1e9,
            .thermal_events =
                number_in("/sys/devices/system/cpu/cpu0/thermal_throttle/package_throttle_count")};
  for (const fs::path& folder : cgroups()) {
    load.throttled += number_in(folder / "cpu.stat", "throttled_usec") / 1e6;
  }
  return load;
}

Scheduling scheduling_of(pid_t pid) {
  const std::vector<double> counters =
      numbers_in(field_of(fmt::format("/proc/{}/schedstat", pid), ""));
  return {counters[0] / 1e9, counters[1] / 1e9};
}

}  // namespace kg::harness
