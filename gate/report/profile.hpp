#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kg::report {

/// The name of the row for time spent between ops.
inline constexpr const char* kPythonRow = "(Python, between ops)";

/// One op's part in one call of a kernel.
struct Op {
  std::string name;
  /// matmul, convolution, attention, normalization, reduction, elementwise, copy, view,
  /// allocation, indexing, compiled, python or other.
  std::string kind;
  /// compute, memory, overhead, or empty where nothing was counted.
  std::string bound;
  double share = 0;
  double calls = 0;
  double self_ms = 0;
  /// With the ops that it calls.
  double total_ms = 0;
  double flops = 0;
  double bytes = 0;
  bool on_device = false;
};

struct Peaks {
  double flops_per_second = 0;
  double bytes_per_second = 0;
};

struct Profile {
  std::string kernel;
  /// The cell's label.
  std::string cell;
  /// One call, without the profiler.
  double call_ms = 0;
  Peaks peaks;
  /// Hottest first. The shares add up to one.
  std::vector<Op> ops;
};

}  // namespace kg::report
