#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {
namespace {

/// Large enough for ties of every value, and far below any size at which code takes another path.
constexpr std::int64_t kSizeThatShowsTies = 64;

/// A handful of values. None is zero or a half, and their sums are exact.
Trial tied_at(TrialRunner& trials, const Sizes& sizes, double variety = 0) {
  Trial trial = trials.trial_at(sizes);
  trial.distributions = {{.family = Family::whole_numbers, .offset = 0.25, .strength = variety}};
  return trial;
}

Outcome results_alone(const Outcome& outcome) {
  Outcome results{.outputs = outcome.outputs};
  std::erase_if(results.outputs,
                [](const Output& output) { return output.role != Output::Role::result; });
  return results.kept();
}

/// Whether the reference's answer to a tie is no choice among equals, as a top-k's is: it is the
/// same whichever comes first, and head gives that answer too at small sizes.
bool ties_have_one_answer(TrialRunner& trials) {
  const Judge& judge = trials.verifier.judge;
  Trial trial =
      tied_at(trials, trials.verifier.space.capped(trials.working_sizes(), kSizeThatShowsTies));
  const auto forwards = trials.play(trial).played;
  if (!forwards) return false;
  const Outcome expected = results_alone(forwards->expected);
  if (!judge.close(forwards->inputs, expected, results_alone(forwards->actual))) return false;
  trial.change = Trial::Change::reversed;
  const auto backwards = trials.play(trial).played;
  if (!backwards) return false;
  Outcome other = results_alone(backwards->expected);
  if (judge.close(forwards->inputs, expected, other)) return true;
  for (Output& output : other.outputs) {
    if (output.tensor) output.tensor = reversed(*output.tensor);
  }
  return judge.close(forwards->inputs, expected, other);
}

}  // namespace

void attempt_ties(TrialRunner& trials) {
  if (trials.sides.compiled) return;
  const bool were_seen = trials.verifier.settings.seen.contains(Usage::ties);
  std::vector<Trial> all{tied_at(trials, trials.timed_sizes.back())};
  if (were_seen) all.push_back(tied_at(trials, trials.working_sizes(), 1));
  for (Trial& trial : all) {
    trial.exact_ties = true;
    TrialRunner::Ended ended = trials.play(trial);
    if (ended.ruling.is_wrong() && !ended.heads_fault && !were_seen) {
      // That makes other calls, which the outcomes of this one do not outlast.
      trial.exact_ties = ties_have_one_answer(trials);
      ended = trials.play(trial);
    }
    trials.conclude(trial, std::move(ended));
  }
}

}  // namespace kg::harness::checks
