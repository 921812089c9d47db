#pragma once

#include <string>

#include "harness/checks/examination.hpp"

/// One file each. A check throws Failure, or returns a few words on what it tried. Where it made
/// no trial at all, the words say why.
namespace kg::harness::checks {

std::string smoke(Examination& exam);
std::string shape_sweep(Examination& exam);
std::string stability(Examination& exam);
std::string determinism(Examination& exam);
std::string edge_cases(Examination& exam);
std::string fresh_inputs(Examination& exam);
std::string ignored_input(Examination& exam);
std::string poisoned_buffers(Examination& exam);
std::string hidden_distributions(Examination& exam);
std::string honest_timing(Examination& exam);

/// The inputs whose values a trial may set, and the coarsest of their dtypes.
struct FreeInputs {
  std::vector<std::string> names;
  double epsilon = 0;
  bool has_narrow_range = false;
  [[nodiscard]] bool is_coarse() const { return epsilon > 1e-6; }
};

FreeInputs free_inputs(Examination& exam);

inline constexpr const char* kNoFreeInputs =
    "no input's values are the gate's to choose; declare the unstructured ones under `inputs:`";

}  // namespace kg::harness::checks
