#pragma once

#include <functional>

#include "gate/run/latency.hpp"
#include "gate/run/warnings.hpp"
#include "harness/model/observations.hpp"
#include "harness/sampling/sampler.hpp"
#include "stats/verdict.hpp"

namespace kg::run {

/// The sampling of one cell: where the harness's pairs become the statistics' evidence.
class TimedCell {
 public:
  /// Told at once of what ends a cell's timing.
  struct Alarms {
    std::function<void(const harness::Failure&)> wrong_result;
    std::function<void(const harness::Fault&)> fault;
  };

  TimedCell(harness::PairSource& source, const stats::Policy& policy, std::uint64_t seed,
            report::Cell& cell, Alarms alarms, double life_seconds = 0);

  /// Readies workers that start quickly. Not counted as sampling.
  void prepare();
  /// Whether prepare() left a pair that is fit to be sampled.
  [[nodiscard]] bool has_warm_pair() const { return !broken_ && sampler_.has_warm_pair(); }
  /// Takes one sample from the current pair.
  void sample(int generation, Conditions& conditions);
  void add_seconds(double seconds) { timing_.seconds += seconds; }
  /// Writes the verdict, the times and the notes into the cell.
  void write_into_cell();

  [[nodiscard]] bool is_open() const { return !broken_ && estimate_.advice != stats::Advice::stop; }
  /// Whether only pairs of a newer generation than `generation` would help.
  [[nodiscard]] bool awaits_generation_after(int generation) const;
  /// Whether it has looked slower, and has been neither confirmed nor cleared.
  [[nodiscard]] bool awaits_confirmation() const { return confirming_; }
  /// Whether it could not pass as it stands, and so is worth more time than the budget has.
  [[nodiscard]] bool is_suspect() const {
    return confirming_ || estimate_.doubt != stats::Doubt::none;
  }
  /// Whether a side slows with age, so that only long lives are sampled.
  [[nodiscard]] bool ages() const { return sampler_.ageing().matters; }
  [[nodiscard]] bool was_crowded() const { return own_conditions_.is_crowded(); }
  [[nodiscard]] int pairs() const { return static_cast<int>(timing_.pairs.size()); }
  [[nodiscard]] std::optional<double> seconds_to_settle() const;
  [[nodiscard]] const stats::Estimate& estimate() const { return estimate_; }
  [[nodiscard]] const report::Cell& cell() const { return cell_; }
  [[nodiscard]] harness::PairPool& pool() const { return source_.pool(); }

 private:
  template <typename Step>
  void guarded(Step step);
  void add(const harness::PairSample& sample, int generation);
  void note_what_counts();

  harness::PairSource& source_;
  harness::Sampler sampler_;
  stats::Policy policy_;
  stats::Evidence evidence_;
  Latency latency_;
  stats::Estimate estimate_;
  report::Cell& cell_;
  Alarms alarms_;
  report::Timing timing_;
  Conditions own_conditions_;
  struct Tally {
    harness::PerSide<double> host_ns;
    harness::PerSide<int> charged_pairs;
  } tally_{};
  bool has_looked_longer_ = false;
  bool broken_ = false;
  bool confirming_ = false;
};

}  // namespace kg::run
