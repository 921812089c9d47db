// What the worker, which links no torch, asks of a library that was compiled against one. A kernel
// has no use for it.
#pragma once

#include "kernel.h"

namespace kernelgate::detail {

/// Each `void*` is an at::Tensor that `wrap` or `hold` made and that `release` ends.
struct BridgeTable {
  const char* torch_version;
  void* (*wrap)(const kg_argument* argument);
  void* (*hold)(const void* tensor);
  /// Holds a plain form of the tensor and describes it in `into`. Null if it is undefined.
  void* (*expose)(const void* tensor, kg_argument* into);
  void (*release)(void* tensor);
  void (*seed)(uint64_t seed);
  void (*set_threads)(int threads);
  int (*threads)();
};

}  // namespace kernelgate::detail
