#pragma once

#include "harness/targets/kernel/cliffs.hpp"
#include "harness/targets/kernel/gpu_trials.hpp"
#include "harness/targets/kernel/worker_callables.hpp"
#include "harness/verify/run_checks.hpp"
#include "harness/verify/timed_judge.hpp"

namespace kg::harness {

/// One workload of a kernel in one dtype: the verifier, joined to live workers.
class KernelCase {
 public:
  /// Studies the reference at `sizes_at(batch)`. Throws Fault if it does not run there.
  KernelCase(KernelWorkers& workers, const Workload& workload, DType dtype,
             std::optional<std::int64_t> batch, std::uint64_t seed);

  /// The configured sizes, with this batch.
  [[nodiscard]] Sizes sizes_at(std::optional<std::int64_t> batch) const;
  /// Each of them one more, as far as it may be.
  [[nodiscard]] Sizes ragged(Sizes sizes) const;
  /// Throws Unsuitable, or Fault when base's own code fails to make them.
  Inputs ordinary_inputs(const Sizes& sizes, std::uint64_t from);
  /// At the sizes that most trials have.
  Inputs small_inputs() { return ordinary_inputs(verifier_.working_sizes, seed); }
  /// Whether the kernel draws random numbers, so that every generator must be reseeded.
  [[nodiscard]] bool is_random() const { return verifier_.judge.traits.random; }
  /// Whether any input differs from one seed to the next.
  [[nodiscard]] bool has_varying_inputs() const { return verifier_.judge.traits.inputs_vary; }

  /// Runs the checks. Throws Fault when base or the set-up is to blame.
  Verification verify(Runtime runtime, const std::vector<Sizes>& timed_sizes,
                      const std::function<void(Check)>& on_start,
                      const std::set<Check>& accepted = {});
  /// After verify(): has each failure name the changed lines that its trial ran, and saves that
  /// trial under `saves`, unless that is empty. Adds the changed lines that ran to `ran`.
  void retrace(Runtime runtime, Verification& found, const Watch& watch,
               const std::filesystem::path& saves, Lines& ran);
  /// Leaves that field of the results out of all later judging. False if there is no other.
  bool excuse(const std::string& field);
  /// Judges one timed call: true if it agrees, false if it is inconclusive. Throws Failure.
  bool judge_timed(const Inputs& inputs, Runtime runtime, const Outcome& bases,
                   const Outcome& heads);

  /// For cliffs near the one of these sizes, smallest first, that is most like the trials'.
  CliffSearch cliff_search(const std::vector<Sizes>& timed_sizes);
  [[nodiscard]] const std::vector<TrialTime>& trial_times() const { return verifier_.times; }

  KernelWorkers& workers;
  std::uint64_t seed;

 private:
  std::optional<PerSide<std::vector<double>>> time(Trial trial, int calls);

  WorkerProject project_;
  WorkerCallable reference_;
  WorkerCallable precise_;
  WorkerCallable probe_;
  /// The config's. Without a GPU, the verifier has smaller ones.
  std::vector<Dim> dims_;
  SmallWorkload verified_;
  Verifier verifier_;
  std::map<std::pair<Runtime, Sizes>, TimedJudge> timed_judges_;
};

}  // namespace kg::harness
