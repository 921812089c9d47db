#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>

namespace kg::harness::device {

class OutOfMemory : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// A CUDA stream: torch's current one.
using Stream = void*;

enum class Event { start, stop };

/// All that is asked of CUDA. Each method throws the driver's reason, or OutOfMemory.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual std::string describe() const = 0;
  /// Waits for every stream.
  virtual void synchronise() = 0;
  virtual void flush_l2(Stream stream) = 0;
  virtual void record(Event event, Stream stream) = 0;
  /// From the start event to the stop event.
  virtual double elapsed_ns() = 0;
  /// Queues a measurement of the clock, which probed_hertz() gives once it has run.
  virtual void probe_clock(Stream stream) = 0;
  [[nodiscard]] virtual double probed_hertz() const = 0;
  [[nodiscard]] virtual double rated_hertz() const = 0;
  /// By all processes. May be called from any thread.
  virtual std::uint64_t used_bytes() = 0;
  virtual void fill(void* address, std::uint8_t byte, std::size_t size) = 0;
};

/// The first visible GPU.
std::unique_ptr<Device> open_device();

}  // namespace kg::harness::device
