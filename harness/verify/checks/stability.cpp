#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {

std::string stability(TrialRunner& trials) {
  constexpr std::size_t kMostSingled = 4;
  const std::vector<Argument> free = trials.free_inputs();
  if (free.empty()) return kNoFreeInputs;
  const bool coarse = are_coarse(free);
  // float16 ends at 65504, and the 8-bit formats sooner.
  const bool narrow = std::ranges::any_of(free, [](const Argument& input) {
    return are_coarse({input}) && input.tensor()->dtype != DType::bfloat16;
  });
  const double large = narrow ? 200 : 1e5;
  const double small = narrow ? 1e-3 : 1e-6;
  const double far = coarse ? 12 : 1000;

  std::vector<Trial> all;
  const auto add = [&](const Distribution& distribution, const std::string& only = "") {
    all.push_back(trials.trial());
    all.back().distributions = {distribution};
    all.back().only = only;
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
  if (coarse) add({.scale = 20, .offset = -200}, free.front().name);
  add({.family = Family::positive});
  add({.family = Family::positive, .scale = small});
  // Products of large inputs, which in sixteen bits would overflow in honest kernels too.
  if (!coarse) add({.scale = 1e4});
  for (const Argument& input : some_of(free, kMostSingled, trials.random)) {
    for (const Distribution& distribution :
         {Distribution{.scale = large}, {.scale = small}, {.offset = coarse ? far : 100}}) {
      add(distribution, input.name);
    }
    if (trials.working_sizes().contains(kBatch) &&
        (!input.constraints.range || input.constraints.only_seen)) {
      add({}, input.name);
      all.back().item_contrast = large;
    }
  }
  std::vector<Trial> beyond;
  for (const Trial& trial : all) {
    const auto may_leave = [&](const Argument& input) {
      return input.constraints.only_seen && trial.applies_to(input.name);
    };
    if (std::ranges::none_of(free, may_leave)) continue;
    beyond.push_back(trial);
    beyond.back().beyond_seen = true;
  }
  trials.attempt_all(all);
  attempt_beyond_seen(trials, beyond);
  return "large, small, offset, constant and mixed values of " + listed(free) + ", at " +
         describe(trials.working_sizes());
}

}  // namespace kg::harness::checks
