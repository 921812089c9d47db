#include "gate/run/cell_profile.hpp"

#include <algorithm>

namespace kg::run {

std::optional<report::Profile> profile_cell(harness::Target& target, std::size_t index,
                                            harness::Side side, const report::Cell& cell,
                                            const std::filesystem::path& trace) {
  std::optional<double> call_ns;
  if (cell.timing) {
    call_ns = side == harness::Side::base ? cell.timing->base_ns : cell.timing->head_ns;
  }
  const std::optional<harness::CallProfile> found = target.profile(index, side, {call_ns, trace});
  if (!found) return std::nullopt;
  const harness::CallProfile& measured = *found;

  double profiled_ns = 0;
  for (const harness::OpTotals& op : measured.ops) profiled_ns += op.self_ns;
  // The profiler slows a call down, so its shares are laid over the time of a call without it.
  const double to_ms = measured.call_ns / std::max(profiled_ns, 1.0) / 1e6;
  report::Profile profile{.kernel = cell.kernel,
                          .cell = report::label_of(cell),
                          .call_ms = measured.call_ns / 1e6,
                          .peaks = {measured.flops_per_second, measured.bytes_per_second}};
  for (const harness::OpTotals& op : measured.ops) {
    profile.ops.push_back({.name = op.name.empty() ? report::kPythonRow : op.name,
                           .kind = std::string(op.kind),
                           .bound = std::string(op.bound),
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
