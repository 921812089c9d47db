#include "harness/targets/kernel/memory.hpp"

#include <algorithm>

#include "harness/process/machine.hpp"

namespace kg::harness {
namespace {

/// The middle one counts: the heap's own growth adds to a peak now and then.
constexpr int kReadings = 3;
/// Two readings this close leave a third nothing to decide.
constexpr double kAgreeingShare = 0.01;
constexpr double kSlowCallNanoseconds = 0.5e9;

std::uint64_t excess(std::uint64_t more, std::uint64_t less) { return more - std::min(more, less); }

bool agree(const std::vector<std::uint64_t>& peaks) {
  if (peaks.size() < 2) return false;
  const auto [least, most] = std::ranges::minmax(peaks);
  return static_cast<double>(most - least) <= kAgreeingShare * static_cast<double>(most);
}

/// What each call adds for good. A cache that fills and then stays full adds nothing, so while the
/// memory grows this goes on for more calls than a usual cache has places.
std::uint64_t lasting_growth(const std::function<double()>& call,
                             const std::function<std::uint64_t()>& held) {
  constexpr int kCallsInABatch = 8;
  constexpr int kMostBatches = 20;
  constexpr double kBatchNanoseconds = 50e6;
  constexpr std::uint64_t kMostBytes = 1 << 30;
  // The heap's own steps are smaller.
  constexpr std::uint64_t kLeastStep = 64 << 10;
  const std::uint64_t first = held();
  std::uint64_t before = first;
  std::uint64_t growth = 0;
  for (int batch = 0; batch < kMostBatches && (batch < 3 || before - first < kMostBytes); ++batch) {
    std::uint64_t calls = 0;
    for (double ns = 0; calls < kCallsInABatch && ns < kBatchNanoseconds; ++calls) ns += call();
    const std::uint64_t now = held();
    if (now < before + kLeastStep) return 0;
    growth = (now - before) / calls;
    before = now;
  }
  return growth;
}

}  // namespace

std::optional<MemoryUse> measure_memory(Runner& runner, const std::function<Inputs()>& fresh_inputs,
                                        Runtime runtime) {
  // Results are held, since the system's count of what is in use is finer than that of a peak.
  const CallOptions options{.keep = true, .discard = true};
  const auto call = [&] { return runner.call(fresh_inputs(), runtime, options).host_ns; };
  const auto settle = [&] {
    runner.with_worker([](Worker& worker) { worker.reset_peak(); });
    return runner.worker().process().pid();
  };
  const auto on_device = [&] {
    return runner.with_worker([](Worker& worker) { return worker.device_memory(); });
  };
  const auto on_host = [](pid_t pid) { return process_bytes(pid, "RssAnon").value_or(0); };
  const auto kept_by = [&](pid_t pid) { return on_device().held.value_or(on_host(pid)); };
  runner.restart();
  runner.bind(fresh_inputs(), runtime);
  const std::uint64_t before = kept_by(settle());
  const int readings = call() > kSlowCallNanoseconds ? 1 : kReadings;

  std::vector<std::uint64_t> peaks;
  MemoryUse use;
  for (int reading = 0; reading < readings && !agree(peaks); ++reading) {
    const pid_t pid = settle();
    const bool has_peak = reset_peak_memory(pid);
    const auto resident = process_bytes(pid, "VmRSS");
    const auto shared = process_bytes(pid, "RssShmem").value_or(0);
    if (reading == 0) use.kept = excess(kept_by(pid), before);
    call();
    const auto highest = process_bytes(pid, "VmHWM");
    // Inputs whose size varies may reach pages of shared memory that no earlier call did.
    const auto more_inputs = excess(process_bytes(pid, "RssShmem").value_or(0), shared);
    if (const auto peak = on_device().peak) {
      peaks.push_back(*peak);
    } else if (has_peak && resident && highest) {
      peaks.push_back(excess(*highest, *resident + more_inputs));
    }
  }
  use.growth = lasting_growth(call, [&] {
    const std::uint64_t resident = on_host(settle());
    return resident + on_device().held.value_or(0);
  });
  // Its allocator is now set for counting, and not for speed.
  runner.restart();
  if (peaks.empty()) return std::nullopt;
  std::ranges::sort(peaks);
  use.peak = peaks[peaks.size() / 2];
  return use;
}

}  // namespace kg::harness
