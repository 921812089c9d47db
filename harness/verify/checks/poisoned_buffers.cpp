#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {

std::string poisoned_buffers(TrialRunner& trials) {
  // NaN in every float format, and a large finite number, which a maximum does not pass over.
  constexpr std::array<std::uint8_t, 2> kPatterns{0xff, 0x7b};
  std::vector<Sizes> shapes{trials.working_sizes()};
  if (!trials.sides.compiled) {
    // Unwritten output is most often the ragged end of a tile.
    Sizes ragged = trials.working_sizes();
    for (auto& [name, size] : ragged) size = trials.verifier.space.nearest(name, size + 1);
    shapes.push_back(ragged);
    if (trials.timed_sizes.front() != trials.working_sizes())
      shapes.push_back(trials.timed_sizes.front());
  }
  for (const Sizes& sizes : shapes) {
    if (trials.tally().agreed >= 2 && trials.out_of_effort()) break;
    Trial trial = trials.trial_at(sizes);
    for (const std::uint8_t pattern : kPatterns) {
      trial.poison = pattern;
      TrialRunner::Ended ended = trials.play(trial);
      if (ended.ruling.is_wrong() && ended.played && trials.sides.base != nullptr) {
        // A part that the reference leaves unwritten too is no part of the result.
        const Inputs& inputs = ended.played->inputs;
        const Outcome clean = ended.played->expected.kept();
        const Outcome poisoned = trials.sides.reference.call(inputs, {.poison = pattern});
        if (trials.verifier.judge.rule(inputs, clean, poisoned).is_wrong()) {
          ended.ruling = {.message = "the reference itself reads memory that it has not written"};
        }
      }
      if (ended.heads_fault && trials.sides.base != nullptr) {
        try {
          trials.sides.base->call(trials.verifier.maker.make(trial), {.poison = pattern});
        } catch (const Fault& fault) {
          if (!fault.is_the_kernels()) throw;
          ended = {{.message = std::string("base too ") + fault.what()}};
        }
      }
      try {
        trials.conclude(trial, std::move(ended));
      } catch (Failure& failure) {
        failure.message += " when new memory is not empty";
        throw;
      }
    }
  }
  return "new memory held NaNs, and then large numbers, at " + describe(trials.working_sizes());
}

}  // namespace kg::harness::checks
