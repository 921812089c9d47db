#pragma once

#include <cstdint>
#include <memory>
#include <stdexcept>
#include <string>
#include <vector>

namespace kg::harness::device {

class OutOfMemory : public std::runtime_error {
  using std::runtime_error::runtime_error;
};

struct Span {
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
};

/// What this process did with the device, on any stream and from any thread.
struct Activity {
  /// Kernels, copies and fills, without those of the Device's own methods.
  std::vector<Span> work;
  /// How many of those were left out. Where some were due and none came, nothing is recorded.
  int own_work = 0;
  /// Whether some work has no time: its record was dropped or is blank, or a kernel launched it.
  bool has_gaps = false;
  /// When the host began each wait for a stream or for the device.
  std::vector<std::uint64_t> waits;
  /// In order: the bytes of each allocation, and of each release as a negative number.
  std::vector<std::int64_t> allocations;
};

/// All that is asked of CUDA. Each method returns once its work is done, and throws the driver's
/// reason or OutOfMemory.
class Device {
 public:
  virtual ~Device() = default;

  [[nodiscard]] virtual std::string describe() const = 0;
  /// Waits for every stream.
  virtual void synchronise() = 0;
  /// Leaves nothing of a kernel's in the cache, and nothing to be written back.
  virtual void flush_l2() = 0;
  /// Keeps the device busy for this long, and gives its clock meanwhile.
  virtual double measure_hertz(std::uint64_t ns) = 0;

  /// Starts or ends the recording of activity, if it can be recorded at all.
  virtual void record(bool on) = 0;
  /// Since the last time.
  virtual Activity take_activity() = 0;
  /// On the clock of Activity::waits.
  virtual std::uint64_t now_ns() = 0;

  /// In either direction.
  virtual void copy(void* into, const void* from, std::size_t size) = 0;
  virtual void fill(void* address, std::uint8_t byte, std::size_t size) = 0;
  /// Changes with any of the bytes. The address and the size are multiples of 8.
  virtual std::uint64_t digest(const void* address, std::size_t size) = 0;
  /// Lets copies reach host memory directly. False where the system does not allow it.
  virtual bool pin(void* address, std::size_t size) = 0;
  virtual void unpin(void* address) = 0;
};

/// The first visible GPU. `cupti` is the file of that library, or empty.
std::unique_ptr<Device> open_device(const std::string& cupti);

}  // namespace kg::harness::device
