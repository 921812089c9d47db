#pragma once

#include <functional>

#include "gate/run/scheduler.hpp"

/// The gate's own sampling loop, on times that are made up or recorded.
namespace kg::bench {

class SimulatedClock final : public run::Clock {
 public:
  [[nodiscard]] double seconds() const override { return now_; }
  [[nodiscard]] harness::Load load() const override { return {.wall = now_}; }
  void advance(double seconds) { now_ += seconds; }

 private:
  double now_ = 0;
};

/// About what a pair of a small CPU kernel takes.
inline constexpr double kSecondsPerPair = 0.25;

/// Gives each pair's times whole, and charges the clock for it.
class SimulatedPairs final : public harness::PairSource, private harness::PairPool {
 public:
  using NextPair = std::function<stats::Pair(int generation)>;

  SimulatedPairs(NextPair next, SimulatedClock& clock) : next_(std::move(next)), clock_(clock) {}

  [[nodiscard]] int generation() const { return generation_; }

  harness::PairPool& pool() override { return *this; }
  [[nodiscard]] Traits traits() const override { return {.whole_runs = true}; }
  FirstCalls start(harness::Side /*first*/) override { return {}; }
  harness::PerSide<harness::BlockReading> round(int /*calls*/, harness::Side /*first*/) override {
    clock_.advance(kSecondsPerPair);
    harness::PerSide<harness::BlockReading> blocks;
    for (const stats::Round& round : next_(generation_).rounds) {
      for (const double ns : round.base_ns) blocks.base.calls.push_back({ns, ns});
      for (const double ns : round.head_ns) blocks.head.calls.push_back({ns, ns});
    }
    return blocks;
  }

 private:
  [[nodiscard]] bool pairs_are_cheap() const override { return true; }
  void new_pair() override {}
  void new_generation() override { ++generation_; }

  NextPair next_;
  SimulatedClock& clock_;
  int generation_ = 0;
};

struct Outcome {
  stats::Estimate estimate;
  int pairs = 0;
  int generations = 1;
  /// Time ran out while it could not pass, so the run has no verdict.
  bool withheld = false;
};

/// Times one cell, with a budget that pays for so many pairs.
inline Outcome simulate(SimulatedPairs::NextPair next, const stats::Policy& policy,
                        int budget_in_pairs) {
  SimulatedClock clock;
  SimulatedPairs source(std::move(next), clock);
  report::Cell cell;
  run::TimedCell timed(source, policy, 0, cell, {});
  Progress silent;
  run::Scheduler scheduler(clock, silent);
  run::Budget budget{.total = budget_in_pairs * kSecondsPerPair, .cells_to_come = 1};
  scheduler.add(timed, budget);
  scheduler.finish();
  return {timed.estimate(), timed.pairs(), source.generation() + 1,
          timed.estimate().doubt != stats::Doubt::none};
}

}  // namespace kg::bench
