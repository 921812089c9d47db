#pragma once

#include <optional>
#include <string>

#include "harness/workers/native/include/kernelgate/bridge_table.hpp"

namespace kg::harness::native {

using AtenBridge = kernelgate::detail::BridgeTable;

/// A kernel's shared library, which stays loaded for the rest of the process's life.
class KernelLibrary {
 public:
  /// Loads libtorch too, but only for a library that cannot be loaded without it.
  KernelLibrary(const std::string& file, const std::string& entry);

  const char* call(kg_call* call) const { return function_(call); }
  [[nodiscard]] bool has_setup() const { return setup_ != nullptr; }
  const char* set_up(kg_call* call) const { return setup_(call); }
  /// Null unless the library was compiled against ATen.
  [[nodiscard]] const AtenBridge* aten() const { return aten_ ? &*aten_ : nullptr; }
  [[nodiscard]] const std::string& file() const { return file_; }

  /// Tells ATen or OpenMP, if the library uses either.
  void set_threads(int threads);
  [[nodiscard]] int threads() const { return aten_ ? aten_->threads() : threads_; }

 private:
  std::string file_;
  void* handle_;
  const char* (*function_)(kg_call*);
  const char* (*setup_)(kg_call*);
  std::optional<AtenBridge> aten_;
  int threads_ = 0;
};

}  // namespace kg::harness::native
