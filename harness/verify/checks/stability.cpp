#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {

FreeInputs free_inputs(TrialRunner& exam) {
  FreeInputs free;
  for (const Argument& argument : exam.subject.maker.make(exam.trial()).arguments) {
    if (!argument.free) continue;
    free.names.push_back(argument.name);
    const DType dtype = argument.tensor()->dtype;
    free.epsilon = std::max(free.epsilon, epsilon_of(dtype));
    if (epsilon_of(dtype) > epsilon_of(DType::float32) && dtype != DType::bfloat16)
      free.has_narrow_range = true;
  }
  return free;
}

std::string stability(TrialRunner& exam) {
  constexpr std::size_t kMostSingled = 4;
  const FreeInputs free = free_inputs(exam);
  if (free.names.empty()) return kNoFreeInputs;
  // Sixteen bits keep only two or three digits beside an offset, and float16 ends at 65504.
  const bool coarse = free.is_coarse();
  const double large = free.has_narrow_range ? 200 : 1e5;
  const double small = free.has_narrow_range ? 1e-3 : 1e-6;
  const double far = coarse ? 12 : 1000;

  std::vector<Trial> trials;
  const auto add = [&](const Distribution& distribution, const std::string& only = "") {
    trials.push_back(exam.trial());
    trials.back().distributions = {distribution};
    trials.back().only = only;
  };
  add({.scale = coarse ? 10.0 : 30.0});
  add({.family = Family::constant, .scale = 0});
  add({.offset = far});
  add({.scale = coarse ? 1e-2 : 1e-3});
  add({.family = Family::positive, .scale = -1});
  // Sums of this constant are exact, so no order of summation is worse than another.
  add({.family = Family::constant, .scale = 0.75});
  add({.family = Family::mixed_magnitudes, .strength = coarse ? 0.5 : 1});
  add({.family = Family::mixed_rows, .strength = coarse ? 0.5 : 1});
  add({.offset = -far});
  if (coarse) add({.scale = 20, .offset = -200}, free.names.front());
  add({.family = Family::positive});
  // Products of large inputs, which in sixteen bits would overflow in honest kernels too.
  if (!coarse) add({.scale = 1e4});
  for (std::size_t index = 0; index < std::min(free.names.size(), kMostSingled); ++index) {
    for (const Distribution& distribution :
         {Distribution{.scale = large}, {.scale = small}, {.offset = coarse ? far : 100}}) {
      add(distribution, free.names[index]);
    }
  }
  exam.attempt_all(trials);
  return "large, small, offset, negative, constant, zero and mixed inputs";
}

}  // namespace kg::harness::checks
