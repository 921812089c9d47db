#pragma once

#include "harness/device/device.hpp"

/// The order of device operations around one timed call, apart from CUDA so that a fake can check
/// it.
namespace kg::harness::device {

struct Reading {
  double ns = 0;
  bool throttled = false;
};

/// A call after which the clock runs below this share of its rated speed is discarded.
inline constexpr double kLeastClockShare = 0.75;

/// Nothing holds the stream back while the call is queued. A kernel may therefore synchronise,
/// load a module or launch without end and never deadlock, and its launches count as its time.
inline void start_timing(Device& device, Stream stream) {
  // Uploads may be under way on any stream, and would bring their data back into the cache.
  device.synchronise();
  device.flush_l2(stream);
  device.synchronise();
  device.record(Event::start, stream);
}

inline void stop_timing(Device& device, Stream stream) {
  // The whole device, so that work on a side stream ends before the stop event does.
  device.synchronise();
  device.record(Event::stop, stream);
}

inline Reading read_timing(Device& device, Stream stream) {
  device.probe_clock(stream);
  device.synchronise();
  return {device.elapsed_ns(), device.probed_hertz() < kLeastClockShare * device.rated_hertz()};
}

}  // namespace kg::harness::device
