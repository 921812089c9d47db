#include <fmt/format.h>

#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {

std::string determinism(TrialRunner& trials) {
  const int repeats = trials.sides.compiled ? 4 : 12;
  Judge& judge = trials.verifier.judge;
  if (judge.traits.unseedable || judge.traits.has_random_results())
    return "its results are random, and need not repeat";

  // Blocks race only once there are more than the GPU runs at once.
  const Trial trial = trials.verifier.settings.device == Device::cpu
                          ? trials.trial()
                          : trials.trial_at(trials.timed_sizes.front());
  auto played = trials.attempt(trial);
  if (!played) return "";
  const Outcome expected = played->expected.kept();
  const auto first = judge.results(played->inputs, played->actual.kept(), expected);
  bool varies = false;
  for (int repeat = 1; repeat < repeats && (repeat < 3 || !trials.out_of_effort()); ++repeat) {
    // Head may not draw random numbers where the reference draws none.
    if (!judge.traits.random) ++played->inputs.seed;
    // Another process has other addresses, and so other alignments.
    if (repeat == repeats - 1) trials.sides.head.restart();
    const Outcome again = trials.call_head(trial, played->inputs);
    const bool same = identical(first, judge.results(played->inputs, again, expected));
    varies = varies || !same;
    Ruling ruling =
        same ? Ruling{Ruling::Kind::agrees} : judge.rule(played->inputs, expected, again);
    if (ruling.is_wrong()) {
      ruling.message = "gives another result for the same inputs";
      ruling.details.push_back(fmt::format("earlier calls: {} with these very inputs", repeat));
    } else if (!same && trials.verifier.settings.deterministic) {
      ruling = {Ruling::Kind::wrong,
                "varies from call to call by roundings, and the config says `deterministic: true`"};
    }
    trials.count(trial, ruling);
  }
  if (varies)
    trials.record.notes.emplace_back(
        "head's results vary by roundings from call to call, as atomics do");
  return fmt::format("{} calls agree {}", trials.tally().agreed,
                     varies ? "within rounding" : "bit for bit");
}

}  // namespace kg::harness::checks
