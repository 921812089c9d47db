#pragma once

#include <functional>

#include "harness/model/verification.hpp"
#include "harness/process/waiting.hpp"
#include "harness/targets/kernel/kernel_case.hpp"
#include "harness/tensors/random.hpp"

namespace kg::harness {

/// What a check works with: it proposes trials, and this runs, judges, counts and shrinks them.
class TrialRunner {
 public:
  TrialRunner(KernelCase& subject, Runtime runtime, std::vector<Sizes> timed_sizes, Check check);

  /// The sizes for trials that vary something else: the cell's own for a compiled runtime.
  [[nodiscard]] const Sizes& home() const;
  /// Ordinary inputs at home(), from a new seed.
  Trial trial();
  Trial trial_at(Sizes sizes);
  Runner& head() { return subject.workers.side(Side::head); }

  /// A trial that has been run. The outcomes last until the next one.
  struct Played {
    Inputs inputs;
    Outcome expected;
    Outcome actual;
  };
  /// Whether an exception from head only means that it does not offer what the trial asks for.
  enum class Refusal { fails, skips };

  /// Throws Failure if head is wrong. Nothing, and counted as skipped, if it proved nothing.
  std::optional<Played> attempt(const Trial& trial, Refusal refusal = Refusal::fails);
  /// Tries them in order. With a slow kernel it stops after `at_least`, once time has run out.
  void attempt_all(const std::vector<Trial>& trials, std::size_t at_least = 3);
  /// Whether the check has used up its time. It is then said to have been cut short.
  bool out_of_time();
  /// Throws a Failure that describes the trial.
  [[noreturn]] static void fail(const Trial& trial, Failure failure);
  /// Head's outcome, where a fault is a failure.
  Outcome call_head(const Trial& trial, const Inputs& inputs);

  KernelCase& subject;
  const Runtime runtime;
  const std::vector<Sizes> timed_sizes;
  Random random;

  int passed = 0;
  int skipped = 0;
  bool cut_short = false;
  /// Why the last skipped trial was.
  std::string skip_reason;
  /// For the report, beside the check's own line.
  std::vector<std::string> notes;
  /// Each side's error against the config's reference.
  std::optional<PerSide<double>> reference_error;
  /// Where set, a fault of the reference is base's to answer for, and is not skipped.
  bool reference_must_run = false;
  /// Whether a failure is tried again at smaller sizes.
  bool shrinks = true;

 private:
  struct Verdict {
    std::optional<Played> played;
    std::optional<Failure> failure;
    std::string skip_reason;
  };
  Verdict play(const Trial& trial, Refusal refusal);
  bool base_shares_the_fault(const Inputs& inputs, const Outcome* heads);
  void shrink(Trial& trial, Failure& failure);

  Stopwatch clock_;
};

}  // namespace kg::harness
