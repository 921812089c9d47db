#pragma once

#include <string>
#include <vector>

#include "harness/tensors/tensor.hpp"

namespace kg::harness {

/// The event that the worker puts around each profiled call.
inline constexpr const char* kCallEvent = "kernelgate::call";

/// One op or device kernel, as torch's profiler saw it.
struct ProfileEvent {
  std::string name;
  std::int64_t start_ns = 0;
  std::int64_t duration_ns = 0;
  std::uint64_t thread = 0;
  bool on_device = false;
  double flops = 0;
  /// Of its arguments; empty for those that are no tensors.
  std::vector<Shape> shapes;
};

struct PeakRates {
  double flops_per_second = 0;
  double bytes_per_second = 0;
};

}  // namespace kg::harness
