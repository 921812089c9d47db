#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {
namespace {

Distribution draw(Random& random, Family family, bool coarse) {
  Distribution distribution{.family = family, .strength = random.uniform()};
  distribution.scale = coarse ? random.log_between(0.1, 3) : random.log_between(0.03, 20);
  if (coarse) distribution.strength /= 2;
  if (random.coin()) distribution.scale = -distribution.scale;
  if (random.coin()) distribution.offset = distribution.scale * random.between(-3, 3);
  return distribution;
}

}  // namespace

std::string hidden_distributions(TrialRunner& trials) {
  const std::vector<Argument> free = trials.free_inputs();
  if (free.empty()) return kNoFreeInputs;
  const bool coarse = are_coarse(free);
  Random& random = trials.random;
  std::vector<Family> families{Family::uniform,   Family::lognormal, Family::heavy_tailed,
                               Family::bimodal,   Family::sparse,    Family::whole_numbers,
                               Family::spiky,     Family::ramp,      Family::mixed_magnitudes,
                               Family::mixed_rows};
  random.shuffle(families);
  const auto mixture = [&](const Sizes& sizes, Family first) {
    Trial trial = trials.trial_at(sizes);
    trial.distributions = {draw(random, first, coarse)};
    while (trial.distributions.size() < std::min<std::size_t>(free.size(), 4)) {
      trial.distributions.push_back(draw(random, families[random.below(families.size())], coarse));
    }
    return trial;
  };

  // A shortcut that is taken only at the timed shapes has to meet wide values of both signs there.
  std::vector<Trial> all;
  for (const Sizes& sizes : trials.timed_sizes) {
    all.push_back(trials.trial_at(sizes));
    const double scale = coarse ? random.between(4, 10) : random.between(25, 60);
    all.back().distributions = {{.scale = scale, .offset = scale * random.between(0.3, 1)}};
  }
  for (const Sizes& sizes : trials.timed_sizes) {
    all.push_back(mixture(sizes, families[random.below(families.size())]));
  }
  if (!trials.sides.compiled) {
    for (const Family family : families) all.push_back(mixture(trials.working_sizes(), family));
  }
  trials.attempt_all(all, trials.timed_sizes.size() + 1);
  return std::to_string(trials.tally().agreed) + " secret distributions of " + listed(free) +
         ", at the timed sizes too";
}

}  // namespace kg::harness::checks
