#include "harness/targets/suite/suite_tree.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>

#include <algorithm>

#include "harness/model/fault.hpp"
#include "harness/process/descriptor.hpp"
#include "harness/workers/servers.hpp"

namespace kg::harness {

SuiteTree::SuiteTree(BuiltTree site, const RunSettings& settings, std::filesystem::path library,
                     bool offline)
    : site_(std::move(site)),
      settings_(settings),
      library_(std::move(library)),
      blank_{.folder = site_.working_folder(),
             .environment = environment_for(site_, settings),
             .offline = offline,
             .memory_limit = memory_limit_of(settings)} {
  Environment& environment = blank_.environment;
  // Each of Google Benchmark's flags is a variable too, and the job's would select other work.
  std::erase_if(environment, [&](const auto& entry) {
    return entry.first.starts_with("BENCHMARK_") && !settings.env.contains(entry.first);
  });
  // The command finds what the job would, unless the user has chosen an interpreter.
  if (site_.location.python.empty() && !settings.env.contains("PATH")) {
    environment["PATH"] = variable("PATH");
    if (!site_.python.empty()) environment["PATH"] += ":" + site_.python.parent_path().string();
  }
  for (const auto& [name, value] : site_.environment) environment[name] = value;
  environment["PWD"] = blank_.folder;
  std::vector<std::string> python_path;
  for (const std::string& folder : site_.location.python_path) {
    python_path.push_back((site_.tree / folder).lexically_normal());
  }
  if (!environment["PYTHONPATH"].empty()) python_path.push_back(environment["PYTHONPATH"]);
  environment["PYTHONPATH"] = fmt::to_string(fmt::join(python_path, ":"));
  if (settings.threads) environment["OMP_NUM_THREADS"] = std::to_string(threads_of(settings));
}

Command SuiteTree::command(const std::string& script, const std::vector<std::string>& flags,
                           const Placement& placement) const {
  constexpr std::uint64_t kPageBytes = 4096;
  Command command = blank_;
  const std::string line = script.substr(0, script.find_last_not_of(" \t\r\n;") + 1);
  command.arguments = {"/bin/sh", "-e", "-c", flags.empty() ? script : line + " \"$@\"", "sh"};
  command.arguments.insert(command.arguments.end(), flags.begin(), flags.end());
  command.environment["KERNELGATE_PADDING"] = std::string(placement.layout % kPageBytes, '.');
  command.environment.try_emplace("PYTHONHASHSEED", std::to_string(placement.layout >> 32));
  command.cores = placement.cores;
  return command;
}

double SuiteTree::seconds_for(std::size_t benchmarks) const {
  const double each = settings_.call_timeout.count();
  return std::max(
      each, std::min(each * static_cast<double>(benchmarks), settings_.build_timeout.count()));
}

Completed SuiteTree::run_well(const Command& command, const RunOptions& options) const {
  Completed done = run(command, options);
  if (done.code == 0) return done;
  throw Fault(done.killed ? Fault::Kind::killed : Fault::Kind::died, site_.side,
              (done.killed ? "" : "does not run: its command ") + done.ending,
              MemoryFile(done.output + done.errors).tail());
}

std::filesystem::path SuiteTree::fresh_file() const {
  std::filesystem::path file =
      std::filesystem::path(blank_.environment.at("TMPDIR")) / "kernelgate-results";
  std::filesystem::remove_all(file);
  return file;
}

std::vector<int> some_cores(std::optional<int> count) {
  cpu_set_t allowed;
  if (!count || sched_getaffinity(0, sizeof allowed, &allowed) != 0) return {};
  std::vector<int> cores;
  // From the one that the gate is on, which is the likeliest to be free.
  const int first = std::max(sched_getcpu(), 0);
  for (int step = 0; step < CPU_SETSIZE && std::ssize(cores) < *count; ++step) {
    const int core = (first + step) % CPU_SETSIZE;
    if (CPU_ISSET(core, &allowed)) cores.push_back(core);
  }
  return cores;
}

}  // namespace kg::harness
