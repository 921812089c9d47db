#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {
namespace {

/// A result that the next call overwrites is remembered too, and breaks callers that keep it.
void check_that_results_last(TrialRunner& exam) {
  // A CUDA graph's results lie in its own buffers by design.
  if (exam.runtime == Runtime::cuda_graphs ||
      exam.subject.workers.settings().compile.mode != "default") {
    return;
  }
  const Trial trial = exam.trial();
  const std::array calls{exam.subject.maker.make(trial), exam.subject.maker.make(exam.trial())};
  const auto overwrites = [&](Runner& runner) {
    const Block block = runner.run(calls, exam.runtime, {.keep = true});
    const auto later = runner.with_worker([](Worker& worker) { return worker.revisit({}); });
    return !later.empty() && !identical(block.calls.front().outputs, later.front());
  };
  Runner& base = exam.subject.workers.side(Side::base);
  if (overwrites(exam.head()) && !overwrites(base)) {
    TrialRunner::fail(trial, {"returns memory that it changes later, where base's results last"});
  }
}

}  // namespace

std::string fresh_inputs(TrialRunner& exam) {
  if (!exam.subject.inputs_vary) return "the inputs are the same whatever the seed";
  const int in_a_row = is_compiled(exam.runtime) ? 4 : 24;
  // What these trials find depends on the calls before them.
  exam.shrinks = false;

  // The project's own inputs may have a structure that only a whole new draw keeps.
  if (!exam.subject.maker.has_own_inputs() && !free_inputs(exam).names.empty()) {
    for (const Trial::Change change : {Trial::Change::partly_redrawn, Trial::Change::reversed}) {
      Trial trial = exam.trial();
      exam.attempt(trial);
      trial.change = change;
      exam.attempt(trial);
    }
  }
  std::vector<Trial> trials;
  trials.reserve(static_cast<std::size_t>(in_a_row));
  for (int count = 0; count < in_a_row; ++count) trials.push_back(exam.trial());
  exam.attempt_all(trials, 2);
  check_that_results_last(exam);
  return "new values at the same addresses, call after call";
}

}  // namespace kg::harness::checks
