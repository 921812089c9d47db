#include "gate/run/latency.hpp"

namespace kg::run {
namespace {

/// Head may take this much longer to launch, as Triton and a compiled function do beside ATen.
constexpr double kLaunchAllowanceNanoseconds = 200e3;
constexpr double kSuspectAbove = 0.5;

/// From an estimate in which base had the allowance added.
stats::Estimate without_allowance(stats::Estimate estimate) {
  const double base_ns = std::max(estimate.base_ns - kLaunchAllowanceNanoseconds, 1.0);
  for (double* ratio : {&estimate.speedup, &estimate.speedup_low, &estimate.speedup_high}) {
    *ratio *= base_ns / estimate.base_ns;
  }
  estimate.base_ns = base_ns;
  return estimate;
}

}  // namespace

stats::Estimate Latency::add(const harness::PairSample& sample, int generation,
                             const stats::Estimate& device) {
  stats::Pair pair{.generation = generation};
  report::PairSamples& raw = pairs_.emplace_back();
  raw.generation = generation;
  for (const auto& [base, head] : sample.rounds) {
    stats::Round& round = pair.rounds.emplace_back(stats::Round{base.latency_ns, head.latency_ns});
    for (double& ns : round.base_ns) ns += kLaunchAllowanceNanoseconds;
    raw.calls_per_block = static_cast<int>(base.latency_ns.size());
    raw.base_ns.insert(raw.base_ns.end(), base.latency_ns.begin(), base.latency_ns.end());
    raw.head_ns.insert(raw.head_ns.end(), head.latency_ns.begin(), head.latency_ns.end());
    calls_ += raw.calls_per_block;
    waiting_calls_.base += base.waiting_calls;
    waiting_calls_.head += head.waiting_calls;
  }
  evidence_.add(pair);
  const stats::Estimate own = without_allowance(evidence_.estimate());
  latency_ns_ = {own.base_ns, own.head_ns};
  device_ns_ = {device.base_ns, device.head_ns};
  unrecorded_ = unrecorded_ || sample.by_latency;
  const bool has_more = own.verdict == stats::Verdict::slower ||
                        (own.p_slower >= kSuspectAbove && device.p_slower < kSuspectAbove);
  judges_ = has_more && device.verdict != stats::Verdict::slower;
  // Work that CUPTI does not see would look like a gain, of which the latency then shows nothing.
  const double gain_ns = device.base_ns - device.head_ns;
  const bool is_belied = device.verdict == stats::Verdict::faster &&
                         own.base_ns - own.head_ns + kLaunchAllowanceNanoseconds < gain_ns / 2;
  // With no records, the device's time is the latency, which must have its allowance.
  const bool lacks_allowance = sample.by_latency && device.speedup < 1;
  if (!is_belied && !lacks_allowance) return judges_ ? own : device;
  judges_ = true;
  stats::Estimate allowed = own;
  if (allowed.verdict == stats::Verdict::faster) {
    allowed.verdict = stats::Verdict::same;
    allowed.p_faster = 0;
  }
  return allowed;
}

void Latency::describe(report::Timing& timing) const {
  timing.clock = judges_ || unrecorded_ ? "latency" : "device";
  timing.base_host_ns = latency_ns_.base;
  timing.head_host_ns = latency_ns_.head;
  if (!unrecorded_) {
    timing.base_device_ns = device_ns_.base;
    timing.head_device_ns = device_ns_.head;
  }
  timing.new_wait = 2 * waiting_calls_.head > calls_ && waiting_calls_.base == 0;
  if (judges_) timing.pairs = pairs_;
}

}  // namespace kg::run
