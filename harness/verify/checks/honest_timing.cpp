#include <fmt/format.h>

#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {

std::string honest_timing(TrialRunner& trials) {
  constexpr Seconds kLeastPause{0.02};
  constexpr Seconds kLongestPause{2};
  const Trial trial = trials.trial_at(trials.timed_sizes.front());
  const Inputs inputs = trials.verifier.maker.make(trial);
  Callable& base = trials.sides.base != nullptr ? *trials.sides.base : trials.sides.head;
  const Seconds usual{base.call(inputs, {.discard = true}).ns / 1e9};
  const Seconds pause = std::min(kLeastPause + 2 * usual, kLongestPause);
  if (trials.sides.head.results_change({&inputs, 1}, pause)) {
    TrialRunner::fail(trial, {"returns before its work is done: its results change afterwards"});
  }
  trials.count(trial, {Ruling::Kind::agrees});
  for (const std::string& trick : trials.sides.head.harmless_tricks()) {
    trials.record.notes.push_back("head " + trick);
  }
  return fmt::format("its results were the same {:.0f} ms after the call", pause.count() * 1e3);
}

}  // namespace kg::harness::checks
