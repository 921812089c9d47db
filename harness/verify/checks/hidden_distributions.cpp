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

std::string hidden_distributions(TrialRunner& exam) {
  const FreeInputs free = free_inputs(exam);
  if (free.names.empty()) return kNoFreeInputs;
  const bool coarse = free.is_coarse();
  Random& random = exam.random;
  std::vector<Family> families{Family::uniform,   Family::lognormal, Family::heavy_tailed,
                               Family::bimodal,   Family::sparse,    Family::whole_numbers,
                               Family::spiky,     Family::ramp,      Family::mixed_magnitudes,
                               Family::mixed_rows};
  random.shuffle(families);
  const auto mixture = [&](const Sizes& sizes, Family first) {
    Trial trial = exam.trial_at(sizes);
    trial.distributions = {draw(random, first, coarse)};
    while (trial.distributions.size() < std::min<std::size_t>(free.names.size(), 4)) {
      trial.distributions.push_back(draw(random, families[random.below(families.size())], coarse));
    }
    return trial;
  };

  // A shortcut that is taken only at the timed shapes has to meet wide values of both signs there.
  std::vector<Trial> trials;
  for (const Sizes& sizes : exam.timed_sizes) {
    trials.push_back(exam.trial_at(sizes));
    const double scale = coarse ? random.between(4, 10) : random.between(25, 60);
    trials.back().distributions = {{.scale = scale, .offset = scale * random.between(0.3, 1)}};
  }
  for (const Sizes& sizes : exam.timed_sizes) {
    trials.push_back(mixture(sizes, families[random.below(families.size())]));
  }
  if (!is_compiled(exam.runtime)) {
    for (const Family family : families) trials.push_back(mixture(exam.home(), family));
  }
  exam.attempt_all(trials, exam.timed_sizes.size() + 1);
  return "secret families and parameters, at the timed shapes too";
}

}  // namespace kg::harness::checks
