#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {
namespace {

constexpr Seconds kLeastPause{0.02};
constexpr Seconds kLongestPause{2};

/// Whether the results of a call still change after it has returned.
bool finishes_late(Runner& runner, const Inputs& inputs, Runtime runtime, Seconds pause) {
  const Block block = runner.run({&inputs, 1}, runtime, {.keep = true});
  const auto later = runner.with_worker([&](Worker& worker) { return worker.revisit(pause); });
  return !later.empty() && !identical(block.calls.front().outputs, later.front());
}

}  // namespace

std::string honest_timing(TrialRunner& exam) {
  const Trial trial = exam.trial_at(exam.timed_sizes.front());
  const Inputs inputs = exam.subject.maker.make(trial);
  Runner& base = exam.subject.workers.side(Side::base);
  const Seconds usual{base.call(inputs, exam.runtime, {.discard = true}).ns / 1e9};
  const Seconds pause = std::min(kLeastPause + 2 * usual, kLongestPause);
  if (finishes_late(exam.head(), inputs, exam.runtime, pause)) {
    TrialRunner::fail(trial, {"returns before its work is done: its results change afterwards"});
  }
  ++exam.passed;

  const Status status = exam.head().inspect();
  if (!status.replaced_clocks.empty()) {
    exam.notes.push_back(fmt::format("head replaces time.{}; the gate uses none of those",
                                     fmt::join(status.replaced_clocks, ", time.")));
  }
  if (status.saw_subclass) {
    exam.notes.emplace_back("head returns a tensor subclass, which is read out inside the timer");
  }
  return "results are whole when the call returns";
}

}  // namespace kg::harness::checks
