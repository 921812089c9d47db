#pragma once

#include "harness/sampling/pair_sample.hpp"
#include "harness/sampling/schedule.hpp"
#include "harness/model/random.hpp"
#include "harness/targets/kernel/kernel_case.hpp"
#include "harness/targets/kernel/kernel_workers.hpp"

namespace kg::harness {

/// Times one cell: a pair of workers in, a sample out. Every call gets new values, the same on
/// both sides, and head's results are compared with base's.
class Sampler {
 public:
  Sampler(KernelCase& subject, Runtime runtime, Sizes sizes, bool compares);

  /// Ordinary inputs that no call has had.
  Inputs fresh_inputs();
  /// Finds the schedule, the first time, and has slow start-up done once for the pairs to come.
  void prepare();
  /// A kernel that is slow at first looks like a slow kernel. This watches it for longer, and
  /// says whether the samples so far were taken before it had warmed up.
  bool finds_longer_warmup();
  /// With the workers as they are: the caller retires them. Throws Failure and Fault.
  PairSample sample();

  [[nodiscard]] const Schedule& schedule() const { return schedule_; }
  /// A settled call's time in the workers that prepare() watched.
  [[nodiscard]] const PerSide<double>& watched_ns() const { return watched_ns_; }
  [[nodiscard]] int calls_compared() const { return calls_compared_; }

 private:
  using Times = PerSide<std::vector<double>>;

  PerSide<Block> round(int calls, Side first);
  void compare(const Inputs& inputs, const Outcome& bases, const Outcome& heads);
  /// Starts a worker a side. Its inputs, which may be large, are gone before any others are made.
  Times first_calls();
  /// Untimed calls in blocks. Gives their times.
  Times warm_up(int calls);
  /// The calls that a new process needs before its times settle, and the time that they take.
  struct Settling {
    int calls = 0;
    double ns = 0;
  };
  /// Goes on with the current workers if `ns` holds their first calls, and else starts new ones.
  Settling watch(std::size_t calls, double seconds, Times ns);
  void calibrate(std::size_t calls, double seconds, const Times& so_far);
  Runner& runner(Side side) { return subject_.workers.side(side); }

  KernelCase& subject_;
  Runtime runtime_;
  Sizes sizes_;
  bool compares_;
  Random random_;
  Schedule schedule_;
  std::size_t input_bytes_ = 0;
  PerSide<double> watched_ns_{};
  bool calibrated_ = false;
  /// Whether pairs are forks of workers that have warmed up for them.
  bool inherits_warmth_ = false;
  int long_warmup_calls_ = 0;
  int calls_compared_ = 0;
};

}  // namespace kg::harness
