#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {

std::string determinism(TrialRunner& exam) {
  const int repeats = is_compiled(exam.runtime) ? 4 : 12;
  Judge& judge = exam.subject.judge;
  if (judge.traits.unseedable) return "the reference itself is random even when reseeded";

  const Trial trial = exam.trial();
  auto played = exam.attempt(trial);
  if (!played) return "";
  const auto first = judge.results(played->inputs, played->actual.kept(), played->expected);
  bool varies = false;
  for (int repeat = 1; repeat < repeats && (repeat < 3 || !exam.out_of_time()); ++repeat) {
    // Head may not draw random numbers where the reference draws none.
    if (!judge.traits.random) ++played->inputs.seed;
    // Another process has other addresses, and so other alignments.
    if (repeat == repeats - 1) exam.head().retire();
    const Outcome again = exam.call_head(trial, played->inputs);
    ++exam.passed;
    if (identical(first, judge.results(played->inputs, again, played->expected))) continue;
    varies = true;
    const Ruling ruling = judge.rule(played->inputs, played->expected, again);
    if (ruling.is_wrong()) {
      TrialRunner::fail(trial, {"gives another result for the same inputs", ruling.details});
    }
    if (exam.subject.workers.settings().deterministic) {
      TrialRunner::fail(trial, {"varies from call to call by roundings, and the config says "
                                "`deterministic: true`"});
    }
  }
  if (!varies) return "repeated calls agree bit for bit";
  exam.notes.emplace_back("head's results vary by roundings from call to call, as atomics do");
  return "repeated calls agree within rounding";
}

}  // namespace kg::harness::checks
