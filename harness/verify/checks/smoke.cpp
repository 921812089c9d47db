#include "harness/tensors/summary.hpp"
#include "harness/verify/checks/checks.hpp"
#include "harness/verify/messages.hpp"

namespace kg::harness::checks {
namespace {

/// One draw may fall where the reference is unreliable.
constexpr int kMostDraws = 3;
/// For sizes at which ordinary values overflow.
constexpr std::array kMilderScales{0x1p-2, 0x1p-5, 0x1p-9};

/// A head that gives nothing but infinities would match such a result.
bool has_overflowed_whole(const TrialRunner::Played& played) {
  return std::ranges::any_of(played.expected.outputs, [](const Output& output) {
    return output.tensor && output.tensor->size() > 0 &&
           std::cmp_greater_equal(summarise(*output.tensor).not_finite, output.tensor->size());
  });
}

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

void note_new_fields(TrialRunner& trials, const TrialRunner::Played& played) {
  std::vector<std::string> added;
  for (const Output& output : played.actual.outputs) {
    if (is_new_field(output, played.expected.outputs)) added.push_back(output.field());
  }
  if (added.empty()) return;
  trials.record.notes.push_back("head also gives " + listed(added) +
                                ", which there is nothing to compare with");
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

/// How head was shown right at these sizes, in words that follow them. Nothing if it was not.
std::optional<std::string> show_right_at(TrialRunner& trials, const Sizes& sizes) {
  std::optional<std::string> how;
  const auto settles = [&](const Trial& trial, const char* words) {
    const std::optional<TrialRunner::Played> played = trials.attempt(trial);
    if (!played) return false;
    note_new_fields(trials, *played);
    const bool is_telling = !has_overflowed_whole(*played);
    if (!how || is_telling) how = words;
    if (trials.verifier.settings.reference) measure_against_reference(trials, *played);
    return is_telling;
  };
  for (int draw = 0; draw < kMostDraws && !how; ++draw) {
    if (settles(trials.trial_at(sizes), "")) return how;
  }
  for (const double scale : kMilderScales) {
    Trial trial = trials.trial_at(sizes);
    trial.distributions = {{.scale = scale}};
    if (settles(trial, " (on milder values)")) break;
  }
  return how;
}

}  // namespace

std::string smoke(TrialRunner& trials) {
  note_traits(trials);
  std::string shown;
  for (const Sizes& sizes : trials.timed_sizes) {
    try {
      if (const auto how = show_right_at(trials, sizes)) {
        shown += (shown.empty() ? "" : "; ") + describe(sizes) + *how;
      } else {
        trials.record.unshown.emplace(sizes, trials.tally().reason);
      }
    } catch (Failure& failure) {
      const Traits& traits = trials.verifier.judge.traits;
      if (traits.random && !traits.has_random_results()) {
        failure.details.emplace_back(
            "if head draws other random numbers on purpose, set `random: true`");
      }
      throw;
    }
  }
  return "results match at " + shown;
}

}  // namespace kg::harness::checks
