#pragma once

#include "harness/model/verification.hpp"
#include "harness/verify/input_maker.hpp"
#include "harness/verify/judge.hpp"
#include "harness/verify/size_space.hpp"

namespace kg::harness {

/// One workload of a kernel in one dtype, and what has been learnt about its reference.
class KernelCase {
 public:
  /// Studies the reference at `sizes_at(batch)`. Throws Fault if it does not run there.
  KernelCase(KernelWorkers& workers, const Workload& workload, DType dtype,
             std::optional<std::int64_t> batch, std::uint64_t seed);

  /// The configured sizes, with this batch.
  [[nodiscard]] Sizes sizes_at(std::optional<std::int64_t> batch) const;
  /// Ordinary inputs. Throws Unsuitable, or Fault when base's own code fails to make them.
  Inputs ordinary_inputs(const Sizes& sizes, std::uint64_t seed);
  /// Whether the kernel draws random numbers, so that every generator must be reseeded.
  [[nodiscard]] bool is_random() const;
  /// Whether any input differs from one seed to the next.
  [[nodiscard]] bool has_varying_inputs() const;

  /// Runs the checks. Throws Fault when base or the set-up is to blame.
  Verification verify(Runtime runtime, const std::vector<Sizes>& timed_sizes,
                      const std::function<void(Check)>& on_start);
  /// Judges one timed call: true if it agrees, false if it is inconclusive. Throws Failure.
  bool judge_timed(const Inputs& inputs, Runtime runtime, const Outcome& bases,
                   const Outcome& heads);

  /// What the reference gives, with base in `runtime` unless the config names another.
  Outcome expected(const Inputs& inputs, Runtime runtime);

  KernelWorkers& workers;
  InputMaker maker;
  Judge judge;
  SizeSpace space;
  std::uint64_t seed;
  /// The configured sizes, cut down until a hundred trials are quick.
  Sizes working_sizes;
  /// Whether any input differs from one seed to the next.
  bool inputs_vary = true;

 private:
  void choose_working_sizes(const Sizes& configured);
  void study();
};

}  // namespace kg::harness
