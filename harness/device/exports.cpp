// The C interface that kernelgate_worker/layer.py calls, kg_device_open first. Each function
// returns a Status, and leaves the reason for a failure to kg_device_error().

#include "harness/device/timing.hpp"

namespace kg::harness::device {
namespace {

enum Status { kDone = 0, kFailed = 1, kFull = 2 };

struct State {
  std::unique_ptr<Device> device;
  std::unique_ptr<Timer> timer;
  std::string description;
  std::string error;
};

/// Never destroyed: at exit the driver may have gone first.
State& state() {
  static State& only = *new State;
  return only;
}

Device& device() { return *state().device; }

template <typename Step>
Status guarded(Step step) {
  try {
    step();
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

int kg_device_open(const char* cupti, const char** description) {
  return guarded([&] {
    state().device = open_device(cupti);
    state().timer = std::make_unique<Timer>(device());
    state().description = device().describe();
    *description = state().description.c_str();
  });
}

int kg_device_warm() {
  return guarded([] { state().timer->warm(); });
}

int kg_device_start() {
  return guarded([] { state().timer->start(); });
}

int kg_device_stop() {
  return guarded([] { state().timer->stop(); });
}

int kg_device_read(Reading* reading) {
  return guarded([&] { *reading = state().timer->read(); });
}

int kg_device_synchronise() {
  return guarded([] { device().synchronise(); });
}

int kg_device_copy(void* into, const void* from, std::size_t size) {
  return guarded([&] { device().copy(into, from, size); });
}

int kg_device_fill(void* address, std::uint8_t byte, std::size_t size) {
  return guarded([&] { device().fill(address, byte, size); });
}

int kg_device_digest(const void* address, std::size_t size, std::uint64_t* digest) {
  return guarded([&] { *digest = device().digest(address, size); });
}

int kg_device_pin(void* address, std::size_t size, bool* pinned) {
  return guarded([&] { *pinned = device().pin(address, size); });
}

int kg_device_unpin(void* address) {
  return guarded([&] { device().unpin(address); });
}
}
#pragma GCC visibility pop

}  // namespace kg::harness::device
