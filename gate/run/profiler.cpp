#include "gate/run/profiler.hpp"

#include "harness/targets/kernel/profile.hpp"
#include "harness/model/random.hpp"

namespace kg::run {

report::Profile Profiler::profile(harness::KernelCase& subject, harness::Side side,
                                  harness::Runtime runtime, const report::Cell& cell,
                                  const std::filesystem::path& trace) {
  harness::Random seeds(harness::derive(subject.seed, "profile"));
  const harness::Sizes sizes = subject.sizes_at(cell.batch);
  const auto fresh = [&] { return subject.ordinary_inputs(sizes, seeds.next()); };
  std::optional<harness::PeakRates>& peaks = peaks_[cell.device + cell.dtype];
  harness::Known known{peaks};
  if (cell.timing) {
    known.call_ns = side == harness::Side::base ? cell.timing->base_ns : cell.timing->head_ns;
  }
  const harness::KernelProfile measured =
      harness::profile_kernel(subject.workers.side(side), fresh, runtime, known, trace);
  peaks = measured.peaks;

  double profiled_ns = 0;
  for (const harness::OpTotals& op : measured.ops) profiled_ns += op.self_ns;
  // The profiler slows a call down, so its shares are laid over the time of a call without it.
  const double to_ms = measured.call_ns / std::max(profiled_ns, 1.0) / 1e6;
  report::Profile profile{.kernel = cell.kernel,
                          .cell = report::label_of(cell),
                          .call_ms = measured.call_ns / 1e6,
                          .peaks = {peaks->flops_per_second, peaks->bytes_per_second}};
  for (const harness::OpTotals& op : measured.ops) {
    profile.ops.push_back({.name = op.name.empty() ? report::kPythonRow : op.name,
                           .kind = std::string(op.kind),
                           .bound = std::string(harness::likely_bound(op, measured.peaks)),
                           .share = op.self_ns / std::max(profiled_ns, 1.0),
                           .calls = op.calls,
                           .self_ms = op.self_ns * to_ms,
                           .total_ms = op.total_ns * to_ms,
                           .flops = op.flops,
                           .bytes = op.bytes,
                           .on_device = op.on_device});
  }
  return profile;
}

}  // namespace kg::run
