// The C interface that kernelgate_worker/cuda.py calls. Each function returns a Status, and leaves
// the reason for a failure to kg_device_error().

#include <optional>

#include "harness/device/memory_watch.hpp"
#include "harness/device/timing.hpp"

namespace kg::harness::device {
namespace {

enum Status { kDone = 0, kFailed = 1, kFull = 2 };

struct State {
  std::unique_ptr<Device> device;
  std::string description;
  std::optional<MemoryWatch> watch;
  std::string error;
};

/// Never destroyed: at exit the driver may have gone first.
State& state() {
  static State& only = *new State;
  return only;
}

template <typename Step>
Status guarded(Step step) {
  try {
    if (!state().device) state().device = open_device();
    step(*state().device);
    return kDone;
  } catch (const std::exception& error) {
    state().error = error.what();
    return dynamic_cast<const OutOfMemory*>(&error) != nullptr ? kFull : kFailed;
  }
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

const char* kg_device_error() { return state().error.c_str(); }

int kg_device_open(const char** description) {
  return guarded([&](Device& device) {
    state().description = device.describe();
    *description = state().description.c_str();
  });
}

int kg_device_start(Stream stream) {
  return guarded([&](Device& device) { start_timing(device, stream); });
}

int kg_device_stop(Stream stream) {
  return guarded([&](Device& device) { stop_timing(device, stream); });
}

int kg_device_read(Stream stream, double* ns, bool* throttled) {
  return guarded([&](Device& device) {
    const Reading reading = read_timing(device, stream);
    *ns = reading.ns;
    *throttled = reading.throttled;
  });
}

int kg_device_fill(void* address, std::uint8_t byte, std::size_t size) {
  return guarded([&](Device& device) { device.fill(address, byte, size); });
}

int kg_device_watch_memory() {
  return guarded(
      [](Device& device) { state().watch.emplace([&] { return device.used_bytes(); }); });
}

int kg_device_memory_growth(std::uint64_t* bytes) {
  return guarded([&](Device&) { *bytes = state().watch.value().finish(); });
}
}
#pragma GCC visibility pop

}  // namespace kg::harness::device
