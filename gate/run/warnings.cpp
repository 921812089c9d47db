#include "gate/run/warnings.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/support/format.hpp"

namespace kg::run {
namespace {

constexpr double kNotableShare = 0.1;
/// Waking after each freeze costs some waiting on an idle machine too.
constexpr double kNotableWaiting = 0.2;
constexpr double kShortestStretch = 0.5;

}  // namespace

bool Conditions::is_crowded() const { return waiting_share() > kNotableWaiting; }

void Conditions::add_load(const harness::Load& before, const harness::Load& after) {
  load.wall += after.wall - before.wall;
  load.stolen += after.stolen - before.stolen;
  load.throttled += after.throttled - before.throttled;
  load.thermal_events += after.thermal_events - before.thermal_events;
}

std::vector<report::Warning> warnings_about(const Conditions& conditions, int cores) {
  std::vector<report::Warning> warnings;
  const harness::Load& load = conditions.load;
  if (load.wall < kShortestStretch) return warnings;
  if (conditions.is_crowded()) {
    warnings.push_back({fmt::format("the kernels waited for a core {} of the time",
                                    percent(conditions.waiting_share())),
                        "other processes are busy on this machine, so verdicts take longer",
                        "run the gate in a job of its own, or lower `threads`"});
  }
  if (const double stolen = load.stolen / load.wall / cores; stolen > kNotableShare) {
    warnings.push_back(
        {fmt::format("the hypervisor took {} of this machine's CPU time", percent(stolen)),
         "its host is overloaded, or its CPU credits have run out",
         "raise `time_budget`, or use a runner with cores of its own"});
  }
  if (const double throttled = load.throttled / load.wall; throttled > kNotableShare) {
    warnings.push_back({fmt::format("the container was throttled for {} of the time",
                                    percent(std::min(throttled, 1.0))),
                        "its processes want more CPU than its quota gives",
                        "lower `threads`, or raise the container's CPU limit"});
  }
  if (load.thermal_events > 0) {
    warnings.push_back({fmt::format("the CPU throttled itself {:g} times", load.thermal_events),
                        "it is too hot to hold its clock",
                        "lower `threads`, or cool the machine better"});
  }
  if (conditions.throttled_rounds > kNotableShare * conditions.rounds) {
    warnings.push_back(
        {fmt::format("the GPU's clock differed between the sides in {} rounds, which were run "
                     "again, beside {} that count",
                     conditions.throttled_rounds, conditions.rounds),
         "it may be throttled by its limit of power or heat",
         "lock a clock that it can hold, with `nvidia-smi --lock-gpu-clocks`"});
  }
  return warnings;
}

std::optional<report::Warning> debug_build_warning(const harness::Location& location,
                                                   const harness::RunSettings& settings) {
  std::string flags = location.build + " ";
  for (const auto& [name, value] : settings.env) flags += fmt::format("{}={} ", name, value);
  for (const std::string_view sign :
       {"-O0", "BUILD_TYPE=Debug", "--debug", "--device-debug", "DEBUG=1"}) {
    const std::size_t at = flags.find(sign);
    if (at == flags.npos || (at > 0 && flags[at - 1] == 'N')) continue;
    return report::Warning{fmt::format("a kernel is built with `{}`", sign),
                           "this is a debug build, whose times say little of a release's",
                           "build with optimisation in `build:`"};
  }
  return std::nullopt;
}

report::Warning debug_torch_warning(harness::Side side) {
  return {fmt::format("{}'s torch is a debug build", name_of(side)),
          "it was compiled without optimisation, so its times say little of a release's",
          "gate with a release build of torch"};
}

report::Warning unmatched_path_warning(const std::string& pattern) {
  return {fmt::format("`{}` under `paths` matches no file, so its kernels run on every change",
                      pattern),
          "a typo, a file that has moved, or several patterns in one string",
          "mend or drop it, and give several as a list: `[lib/**, k.py]`"};
}

report::Warning pointer_warning(const std::vector<std::string>& files) {
  return {fmt::format("kernels saw only a Git LFS pointer in place of `{}`{}", files.at(0),
                      files.size() > 1 ? fmt::format(" and {} more", files.size() - 1) : ""),
          "the checkout holds only the pointer too",
          "if a kernel needs the file, name it under `paths`, or check out with LFS"};
}

void warn_once(report::Report& report, report::Warning warning) {
  if (std::ranges::count(report.warnings, warning.observation, &report::Warning::observation) ==
      0) {
    report.warnings.push_back(std::move(warning));
  }
}

}  // namespace kg::run
