#pragma once

#include "gate/report/report.hpp"
#include "harness/sampling/pair_sample.hpp"
#include "stats/verdict.hpp"

namespace kg::run {

/// A GPU cell's second clock: from the call until the device is idle. It can only count against
/// head, for what the device's own time leaves out.
class Latency {
 public:
  explicit Latency(const stats::Policy& policy) : evidence_(policy) {}

  /// Gives the estimate that judges: `device`, unless the latency has more against head.
  stats::Estimate add(const harness::PairSample& sample, int generation,
                      const stats::Estimate& device);
  /// `timing` holds the figures of that estimate, and the device's samples.
  void describe(report::Timing& timing) const;

 private:
  stats::Evidence evidence_;
  std::vector<report::PairSamples> pairs_;
  harness::PerSide<int> waiting_calls_{};
  int calls_ = 0;
  harness::PerSide<double> latency_ns_{};
  harness::PerSide<double> device_ns_{};
  bool unrecorded_ = false;
  bool judges_ = false;
};

}  // namespace kg::run
