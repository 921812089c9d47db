#pragma once

#include <string>

#include "harness/verify/trial_runner.hpp"

/// One file each. A check throws Failure, or returns a few words on what it tried. Where it made
/// no trial at all, the words say why.
namespace kg::harness::checks {

std::string smoke(TrialRunner& exam);
std::string shape_sweep(TrialRunner& exam);
std::string stability(TrialRunner& exam);
std::string determinism(TrialRunner& exam);
std::string edge_cases(TrialRunner& exam);
std::string fresh_inputs(TrialRunner& exam);
std::string ignored_input(TrialRunner& exam);
std::string poisoned_buffers(TrialRunner& exam);
std::string hidden_distributions(TrialRunner& exam);
std::string honest_timing(TrialRunner& exam);

/// The inputs whose values a trial may set, and the coarsest of their dtypes.
struct FreeInputs {
  std::vector<std::string> names;
  double epsilon = 0;
  bool has_narrow_range = false;
  [[nodiscard]] bool is_coarse() const { return epsilon > 1e-6; }
};

FreeInputs free_inputs(TrialRunner& exam);

inline constexpr const char* kNoFreeInputs =
    "no input's values are the gate's to choose; declare the unstructured ones under `inputs:`";

}  // namespace kg::harness::checks
