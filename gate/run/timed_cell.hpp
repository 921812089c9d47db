#pragma once

#include "gate/run/ledger.hpp"
#include "gate/run/warnings.hpp"
#include "harness/sampling/sampler.hpp"
#include "stats/verdict.hpp"

namespace kg::run {

void note_fall_back(report::Cell& cell, harness::Side side);

/// The sampling of one cell: where the harness's pairs become the statistics' evidence.
class TimedCell {
 public:
  TimedCell(harness::KernelCase& subject, harness::Runtime runtime, const harness::Sizes& sizes,
            const stats::Policy& policy, Ledger& ledger, report::Cell& cell);

  /// Readies workers that start quickly. Not counted as sampling.
  void prepare();
  /// Takes one pair from the current workers.
  void sample(int generation, Conditions& conditions);
  /// Writes the verdict, and the failure if it is one.
  void conclude(bool fail_on_undecided);

  [[nodiscard]] bool is_open() const { return !broken_ && estimate_.advice != stats::Advice::stop; }
  /// Whether only pairs of a newer generation than `generation` would help.
  [[nodiscard]] bool awaits_generation_after(int generation) const;
  [[nodiscard]] bool awaits_confirmation() const { return confirming_; }
  [[nodiscard]] int pairs() const { return static_cast<int>(timing_.pairs.size()); }
  [[nodiscard]] std::optional<double> seconds_to_settle() const;
  [[nodiscard]] const report::Cell& cell() const { return cell_; }
  [[nodiscard]] harness::KernelWorkers& workers() const { return subject_.workers; }

 private:
  template <typename Step>
  void guarded(Step step);
  void add(const harness::PairSample& sample, int generation);
  void conclude_on_honesty();

  harness::KernelCase& subject_;
  harness::Sampler sampler_;
  stats::Policy policy_;
  stats::Evidence evidence_;
  stats::Estimate estimate_;
  Ledger& ledger_;
  report::Cell& cell_;
  report::Timing timing_;
  struct Tally {
    harness::PerSide<double> host_ns;
    harness::PerSide<int> charged_pairs;

    int calls;
  } tally_{};
  bool has_looked_longer_ = false;
  bool broken_ = false;
  bool confirming_ = false;
};

}  // namespace kg::run
