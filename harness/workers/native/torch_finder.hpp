#pragma once

#include <filesystem>
#include <optional>
#include <string>

namespace kg::harness::native {

/// The folder that holds the `lib` and `include` of the torch for ATen kernels. It is that of the
/// first to have one of: $KERNELGATE_PYTHON, python3 on PATH, and the interpreter that the gate was
/// built with.
std::optional<std::filesystem::path> find_torch();

/// What a kernel is compiled with. It needs no linker flags: the worker loads libtorch for it.
std::string compiler_flags(const std::optional<std::filesystem::path>& torch);

}  // namespace kg::harness::native
