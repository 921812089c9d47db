#pragma once

#include "gate/report/report.hpp"
#include "harness/model/kernel_spec.hpp"
#include "harness/process/machine.hpp"

namespace kg::run {

/// What the machine did while cells were timed.
struct Conditions {
  /// Summed over the stretches of timing.
  harness::Load load;
  double running = 0;
  double waiting = 0;
  int rounds = 0;
  int throttled_rounds = 0;

  [[nodiscard]] double waiting_share() const { return waiting / std::max(waiting + running, 1e-9); }
  [[nodiscard]] bool is_crowded() const;
  void add_load(const harness::Load& before, const harness::Load& after);
};

std::vector<report::Warning> warnings_about(const Conditions& conditions, int cores);

/// If the build command or the environment asks for no optimisation.
std::optional<report::Warning> debug_build_warning(const harness::Location& location,
                                                   const harness::RunSettings& settings);

report::Warning debug_torch_warning(harness::Side side);
report::Warning unmatched_path_warning(const std::string& pattern);
report::Warning pointer_warning(const std::vector<std::string>& files);

void warn_once(report::Report& report, report::Warning warning);

}  // namespace kg::run
