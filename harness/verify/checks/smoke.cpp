#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {
namespace {

/// One draw may fall where the reference is unreliable.
constexpr int kMostDraws = 3;

void note_traits(TrialRunner& trials) {
  const Traits& traits = trials.verifier.judge.traits;
  std::vector<std::string>& notes = trials.record.notes;
  if (traits.unseedable) {
    notes.emplace_back("the reference is random even when reseeded, so distributions are compared");
  } else if (traits.has_random_results()) {
    notes.emplace_back("the config says `random: true`, so distributions are compared");
  } else if (traits.random) {
    notes.emplace_back("the reference is random, so both sides are reseeded alike");
  }
  if (traits.constant) {
    notes.emplace_back(
        "the reference's result is constant on ordinary inputs, so those prove little");
  }
}

/// Shows both sides' errors, which needs base to run even though it is not the reference.
void measure_against_reference(TrialRunner& trials, const TrialRunner::Played& played) {
  const Judge& judge = trials.verifier.judge;
  const double heads = judge.distance(played.inputs, played.expected, played.actual);
  Callable* base = trials.sides.base;
  trials.record.reference_error = {
      base != nullptr ? judge.distance(played.inputs, played.expected, base->call(played.inputs))
                      : heads,
      heads};
}

}  // namespace

std::string smoke(TrialRunner& trials) {
  note_traits(trials);
  std::string shown;
  for (const Sizes& sizes : trials.timed_sizes) {
    std::optional<TrialRunner::Played> played;
    try {
      for (int draw = 0; draw < kMostDraws && !played; ++draw)
        played = trials.attempt(trials.trial_at(sizes));
    } catch (Failure& failure) {
      const Traits& traits = trials.verifier.judge.traits;
      if (traits.random && !traits.has_random_results()) {
        failure.details.emplace_back(
            "if head draws other random numbers on purpose, set `random: true`");
      }
      throw;
    }
    if (!played) continue;
    shown += (shown.empty() ? "" : "; ") + describe(sizes);
    if (trials.verifier.settings.reference) measure_against_reference(trials, *played);
  }
  return "results match at " + shown;
}

}  // namespace kg::harness::checks
