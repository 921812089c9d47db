#pragma once

#include <string>
#include <utility>
#include <vector>

#include "gate/report/report.hpp"
#include "harness/process/environment.hpp"

/// What a GitHub or Gitea Actions step leaves for its job. It takes no token, so it also works for
/// a fork. Outside such a step these do nothing. They throw if the step's file cannot be written.
namespace kg::forge {

using StepOutputs = std::vector<std::pair<std::string, std::string>>;

/// `verdict`, `exit-code`, `speedup` (the timed cells' geometric mean, or empty) and `summary`.
StepOutputs step_outputs_of(const report::Report& report);
void write_step_outputs(const StepOutputs& outputs,
                        const harness::Environment& environment = harness::current_environment());

void write_step_summary(const report::Report& report, const std::string& name,
                        const harness::Environment& environment = harness::current_environment());

}  // namespace kg::forge
