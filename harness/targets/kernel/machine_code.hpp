#pragma once

#include <filesystem>
#include <map>

#include "harness/model/gpu_code.hpp"

/// Reads what CUDA's compilers write. It needs none of the toolkit's programs.
namespace kg::harness {

/// By their mangled names. Empty for what is no cubin.
std::vector<GpuFunction> functions_in(std::string_view cubin);

struct CudaLibrary {
  /// By compute capability.
  std::map<int, std::vector<GpuFunction>> code;
  /// The least capability of any PTX, which a driver compiles for that GPU or a later one.
  std::optional<int> ptx;
  bool is_compressed = false;
  /// Of all that is loaded of it for the CPU.
  std::string host_digest;

  [[nodiscard]] bool has_device_code() const { return !code.empty() || ptx || is_compressed; }
};

/// Nothing for a file that is no shared library.
std::optional<CudaLibrary> read_library(const std::filesystem::path& file);

}  // namespace kg::harness
