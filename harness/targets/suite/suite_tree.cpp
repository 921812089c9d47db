#include "harness/targets/suite/suite_tree.hpp"

#include <fcntl.h>
#include <fmt/format.h>
#include <fmt/ranges.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "harness/model/fault.hpp"
#include "harness/process/descriptor.hpp"
#include "harness/process/waiting.hpp"
#include "harness/workers/servers.hpp"

namespace kg::harness {
namespace {

/// Hands the standard output to `read` as it comes. `errors` is the end of both streams.
Completed run_in_pieces(const Command& command, double seconds,
                        const std::function<void(std::string_view)>& read) {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC) != 0) throw_errno("pipe2");
  const Descriptor from(ends[0], "pipe2");
  Descriptor into(ends[1], "pipe2");
  fcntl(from.get(), F_SETFL, O_NONBLOCK);
  const MemoryFile no_input;
  const MemoryFile errors;
  Child child(command, {no_input.fd(), into.get(), errors.fd()});
  into = {};

  std::string piece(kOutputPieceBytes, '\0');
  std::string recent;
  const auto read_some = [&] {
    const ssize_t got = ::read(from.get(), piece.data(), piece.size());
    if (got <= 0) return got;
    const std::string_view text(piece.data(), static_cast<std::size_t>(got));
    if (recent.size() > 2 * kOutputPieceBytes) recent.erase(0, recent.size() - kOutputPieceBytes);
    recent += text;
    read(text);
    return got;
  };
  const Stopwatch clock;
  bool timed_out = false;
  bool is_open = true;
  while (!timed_out && !(is_open ? child.has_ended() : child.ends_within_tick())) {
    if (is_open && readable_within_tick(from.get())) is_open = read_some() != 0;
    errors.trim();
    timed_out = clock.seconds() > seconds;
  }
  const int status = child.finish();
  while (read_some() > 0) continue;
  return {.code = WIFEXITED(status) && !timed_out ? WEXITSTATUS(status) : -1,
          .ending = timed_out ? fmt::format("ran past its limit of {:g} s", seconds)
                              : describe_status(status),
          .errors = MemoryFile(recent + errors.tail()).tail(),
          .killed = !timed_out && was_killed_from_outside(status)};
}

Completed unless_it_failed(Completed done, Side side) {
  if (done.code == 0) return done;
  throw Fault(done.killed ? Fault::Kind::killed : Fault::Kind::died, side,
              (done.killed ? "" : "does not run: its command ") + done.ending, done.errors);
}

}  // namespace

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

Completed SuiteTree::run_well(const Command& command, double seconds) const {
  return unless_it_failed(run(command, {.timeout_seconds = seconds, .as_log = true}), site_.side);
}

std::string SuiteTree::run_reading(const Command& command, double seconds,
                                   const std::function<void(std::string_view)>& read) const {
  return unless_it_failed(run_in_pieces(command, seconds, read), site_.side).errors;
}

std::string SuiteTree::help(const std::string& script, const Placement& placement) const {
  std::string said;
  const Completed done = run_in_pieces(command(script, {"--help"}, placement), seconds_for(1),
                                       [&](std::string_view text) {
                                         if (said.size() > 2 * kOutputPieceBytes)
                                           said.erase(0, said.size() - kOutputPieceBytes);
                                         said += text;
                                       });
  return said + done.errors;
}

double RunLimit::seconds(const SuiteTree& tree, std::size_t benchmarks) const {
  // Far past any slowdown that a verdict could add to.
  constexpr double kTimesTheFirst = 10;
  const double most = tree.seconds_for(benchmarks);
  return first_ ? std::min(most, tree.seconds_for(1) + std::ceil(kTimesTheFirst * *first_)) : most;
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
