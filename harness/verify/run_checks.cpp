#include "harness/verify/run_checks.hpp"

#include "harness/verify/checks/checks.hpp"

namespace kg::harness {
namespace {

struct Stage {
  Check check;
  std::string (*run)(TrialRunner&);
  bool needs_other_shapes;
  bool needs_a_reference;
};

constexpr std::array kStages{
    Stage{Check::smoke, checks::smoke, false, false},
    Stage{Check::shape_sweep, checks::shape_sweep, true, true},
    Stage{Check::stability, checks::stability, false, true},
    Stage{Check::determinism, checks::determinism, false, false},
    Stage{Check::edge_cases, checks::edge_cases, true, true},
    Stage{Check::fresh_inputs, checks::fresh_inputs, false, true},
    // Other weights or settings would each be compiled anew.
    Stage{Check::ignored_input, checks::ignored_input, true, true},
    Stage{Check::poisoned_buffers, checks::poisoned_buffers, false, false},
    Stage{Check::hidden_distributions, checks::hidden_distributions, false, true},
    Stage{Check::honest_timing, checks::honest_timing, false, false},
};

CheckOutcome run_stage(const Stage& stage, TrialRunner& exam) {
  CheckOutcome outcome{.check = stage.check};
  try {
    outcome.summary = stage.run(exam);
  } catch (Failure& failure) {
    outcome.failure = std::move(failure);
  } catch (const Fault& fault) {
    if (fault.side == Side::base || !fault.is_the_kernels()) throw;
    outcome.failure = failure_from(fault);
  }
  outcome.passed = exam.passed;
  outcome.skipped = exam.skipped;
  if (exam.passed == 0 && exam.skipped > 0) {
    outcome.summary = "no trial proved anything: " + exam.skip_reason;
  } else if (exam.cut_short) {
    outcome.summary += "; cut short, since calls are slow";
  }
  return outcome;
}

}  // namespace

Verification run_checks(KernelCase& subject, Runtime runtime, const std::vector<Sizes>& timed_sizes,
                        const std::function<void(Check)>& on_start) {
  KernelWorkers& workers = subject.workers;
  const bool has_reference =
      workers.settings().reference ||
      workers.side(Side::base).site().tree != workers.side(Side::head).site().tree;
  Verification result;
  std::string stopped;
  for (const Stage& stage : kStages) {
    if (stage.needs_other_shapes && is_compiled(runtime)) continue;
    if (!stopped.empty() || (stage.needs_a_reference && !has_reference)) {
      result.outcomes.push_back(
          {stage.check, stopped.empty() ? "there is no base to compare with" : stopped});
      continue;
    }
    on_start(stage.check);
    TrialRunner exam(subject, runtime, timed_sizes, stage.check);
    CheckOutcome& outcome = result.outcomes.emplace_back(run_stage(stage, exam));
    result.notes.insert(result.notes.end(), exam.notes.begin(), exam.notes.end());
    if (exam.reference_error) result.reference_error = exam.reference_error;
    if (stage.check == Check::smoke) {
      if (!has_reference && outcome.passed > 0) outcome.summary = "it runs";
      // What is imported only during a call has been by now.
      for (const Side side : kSides) {
        if (!outcome.failure) workers.side(side).inspect();
      }
    }
    if (outcome.failure && (stage.check == Check::smoke || outcome.failure->hung)) {
      stopped = "not run, since " + std::string(name_of(stage.check)) + " failed";
    }
  }
  return result;
}

}  // namespace kg::harness
