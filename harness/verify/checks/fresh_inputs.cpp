#include <fmt/format.h>

#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {
namespace {

/// A kernel may stay honest until it takes itself to be past its tests.
void age_head(TrialRunner& trials) {
  constexpr double kMostCalls = 128;
  constexpr double kMostCountedSeconds = 0.25;
  const Trial trial = trials.trial();
  const Inputs inputs = trials.verifier.maker.make(trial);
  const double calls =
      std::min(kMostCalls, kMostCountedSeconds / trials.verifier.seconds_for(inputs));
  for (int call = 1; call <= calls; ++call) trials.call_head(trial, inputs, {.discard = true});
}

/// A result that the next call overwrites is remembered too, and breaks callers that keep it.
void check_that_results_last(TrialRunner& trials) {
  if (trials.sides.base == nullptr || trials.sides.results_are_reused) return;
  const Trial trial = trials.trial();
  const std::array calls{trials.verifier.maker.make(trial),
                         trials.verifier.maker.make(trials.trial())};
  if (trials.sides.head.results_change(calls, {}) &&
      !trials.sides.base->results_change(calls, {})) {
    TrialRunner::fail(trial, {"returns memory that it changes later, where base's results last"});
  }
}

}  // namespace

std::string fresh_inputs(TrialRunner& trials) {
  if (!trials.verifier.judge.traits.inputs_vary) {
    return "the inputs are the same whatever the seed, so a remembered result cannot be ruled out";
  }
  // The project's own inputs may have a structure that only a whole new draw keeps.
  if (!trials.verifier.maker.is_kernelbench() && !trials.free_inputs().empty()) {
    for (const Trial::Change change : {Trial::Change::partly_redrawn, Trial::Change::reversed}) {
      Trial trial = trials.trial();
      trials.attempt(trial);
      trial.change = change;
      trials.attempt(trial);
    }
  }
  if (!trials.sides.compiled) age_head(trials);
  std::vector<Trial> in_a_row(trials.sides.compiled ? 4 : 24);
  for (Trial& trial : in_a_row) trial = trials.trial();
  trials.attempt_all(in_a_row, 2);
  check_that_results_last(trials);
  return fmt::format("{} calls with new values at the same addresses", trials.tally().agreed);
}

}  // namespace kg::harness::checks
