#pragma once

#include <optional>

#include "harness/device/device.hpp"
#include "harness/device/loaded_library.hpp"

namespace kg::harness::device {

/// CUPTI's activity records. A process has one set, which torch's profiler also wants.
class Cupti {
 public:
  /// Without the library, nothing is ever recorded.
  explicit Cupti(const std::string& file) : library_(file) {}

  void record(bool on);
  /// The device must be idle. The first work ever recorded must be on the Device's own stream.
  Activity take();
  std::uint64_t now_ns();

 private:
  void add(const std::uint8_t* record, Activity& activity);

  LoadedLibrary library_;
  bool recording_ = false;
  std::optional<std::uint32_t> own_stream_;
};

}  // namespace kg::harness::device
