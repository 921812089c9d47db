#pragma once

#include <filesystem>
#include <functional>

#include "harness/model/measures.hpp"
#include "harness/workers/runner.hpp"

namespace kg::harness {

/// Sums the events that lie within calls, hottest first. Where there are device kernels they are
/// the rows, since the host's ops only queue them.
std::vector<OpTotals> sum_events(std::vector<ProfileEvent> events, std::size_t element_bytes);

/// `compute`, `memory`, `overhead`, or empty where nothing was counted.
std::string_view likely_bound(const OpTotals& op, const PeakRates& peaks);

struct KernelProfile {
  /// Without the profiler.
  double call_ns = 0;
  PeakRates peaks;
  std::vector<OpTotals> ops;
};

/// What has been measured already.
struct Known {
  std::optional<PeakRates> peaks;
  std::optional<double> call_ns;
};

/// In a worker of its own, which is never timed afterwards. Throws Fault.
/// `profiler`, if given, is the same kernel in the worker that torch's profiler is to run in.
KernelProfile profile_kernel(Runner& runner, const std::function<Inputs()>& fresh_inputs,
                             Runtime runtime, const Known& known,
                             const std::filesystem::path& trace, Runner* profiler = nullptr);

}  // namespace kg::harness
