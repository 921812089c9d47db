#pragma once

#include <algorithm>

#include "harness/device/device.hpp"

/// The order of device operations around one timed call, apart from CUDA so that a fake can check
/// it.
namespace kg::harness::device {

/// kernelgate_worker/layer.py has the same fields.
struct Reading {
  /// The time in which any of the call's work ran. It means nothing unless `recorded`.
  double busy_ns = 0;
  double hertz = 0;
  /// The most that the call had allocated from the driver at once.
  std::int64_t peak_bytes = 0;
  /// How often the call waited for the device.
  int waits = 0;
  bool recorded = false;
};

inline std::uint64_t length_of_union(std::vector<Span> spans) {
  std::ranges::sort(spans, {}, &Span::start_ns);
  std::uint64_t length = 0;
  std::uint64_t reached = 0;
  for (const Span& span : spans) {
    const std::uint64_t from = std::max(span.start_ns, reached);
    if (span.end_ns <= from) continue;
    length += span.end_ns - from;
    reached = span.end_ns;
  }
  return length;
}

/// Nothing holds a stream back while the call is queued, so a kernel may synchronise, load a
/// module or launch without end, and never deadlock.
class Timer {
 public:
  explicit Timer(Device& device) : device_(device) {}

  /// Keeps the device busy until its clock is back where it last settled, or has stopped rising.
  void warm() {
    double best = device_.measure_hertz(kProbeNanoseconds);
    for (int flat = 0; !(settled_hertz_ > 0 && best * kAlike >= settled_hertz_); ++flat) {
      const double hertz = device_.measure_hertz(kWarmingNanoseconds);
      if (hertz > best * kAlike) {
        best = hertz;
        flat = 0;
      }
      if (flat == kFlatSteps) settled_hertz_ = best;
    }
  }

  void start() {
    // Work on any stream would bring its data back into the cache, and into this call's records.
    device_.synchronise();
    device_.take_activity();
    device_.flush_l2();
    started_ns_ = device_.now_ns();
  }

  /// Once the call has returned. The whole device, so that work on a side stream ends too.
  void stop() {
    returned_ns_ = device_.now_ns();
    device_.synchronise();
  }

  /// Once the results have been taken, so that whatever helped to make them is counted.
  Reading read() {
    Reading reading{.hertz = device_.measure_hertz(kProbeNanoseconds)};
    device_.synchronise();
    const Activity activity = device_.take_activity();
    reading.busy_ns = static_cast<double>(length_of_union(activity.work));
    // The flush and the probe: a call that turned the recording off, or took it over, loses one.
    reading.recorded = activity.own_work >= 2 && !activity.has_gaps;
    for (const std::uint64_t began : activity.waits) {
      reading.waits += started_ns_ < began && began < returned_ns_ ? 1 : 0;
    }
    std::int64_t held = 0;
    for (const std::int64_t bytes : activity.allocations) {
      held += bytes;
      reading.peak_bytes = std::max(reading.peak_bytes, held);
    }
    return reading;
  }

 private:
  /// Twenty ticks of the timer where it is coarsest on current GPUs.
  static constexpr std::uint64_t kProbeNanoseconds = 20'000;
  static constexpr std::uint64_t kWarmingNanoseconds = 1'000'000;
  static constexpr int kFlatSteps = 25;
  static constexpr double kAlike = 1.01;

  Device& device_;
  double settled_hertz_ = 0;
  std::uint64_t started_ns_ = 0;
  std::uint64_t returned_ns_ = 0;
};

}  // namespace kg::harness::device
