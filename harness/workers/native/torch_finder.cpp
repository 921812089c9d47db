#include "harness/workers/native/torch_finder.hpp"

#include <fmt/format.h>

#include <fstream>
#include <system_error>

#include "harness/process/command.hpp"

namespace kg::harness::native {
namespace {

namespace fs = std::filesystem;

fs::path own_folder() { return fs::read_symlink("/proc/self/exe").parent_path(); }

/// Links are followed, since conda keeps the library and its headers outside the package.
std::optional<fs::path> prefix_above(const fs::path& libraries) {
  std::error_code missing;
  const fs::path library = fs::canonical(libraries / "libtorch_cpu.so", missing);
  if (missing) return std::nullopt;
  return library.parent_path().parent_path();
}

std::optional<fs::path> torch_of(const std::string& python) {
  constexpr const char* kPrintPackage =
      "import importlib.util as u; "
      "print('\\n' + u.find_spec('torch').submodule_search_locations[0], end='')";
  if (python.empty()) return std::nullopt;
  try {
    const Completed found = run({.arguments = {python, "-c", kPrintPackage}, .folder = "/"});
    if (found.code != 0) return std::nullopt;
    return prefix_above(fs::path(found.output.substr(found.output.rfind('\n') + 1)) / "lib");
  } catch (const std::system_error&) {
    return std::nullopt;
  }
}

/// Wheels before torch 2.7 were built for libstdc++'s old strings, and say so in this file.
bool uses_old_abi(const fs::path& torch) {
  std::ifstream config(torch / "share/cmake/Torch/TorchConfig.cmake");
  for (std::string line; std::getline(config, line);) {
    if (line.find("-D_GLIBCXX_USE_CXX11_ABI=0") != std::string::npos) return true;
  }
  return false;
}

}  // namespace

std::optional<fs::path> find_torch() {
  std::optional<fs::path> torch = torch_of(variable("KERNELGATE_PYTHON"));
  if (!torch) torch = torch_of("python3");
  if (!torch) torch = torch_of(KERNELGATE_BUILT_WITH_PYTHON);
  return torch;
}

std::string compiler_flags(const std::optional<fs::path>& torch) {
  const std::string headers = (own_folder() / "include").string();
  if (!torch) return "-std=c++20 -I" + headers;
  // The bridge is named for a kernel that reads `aten` from kernel.h and never includes aten.hpp.
  return fmt::format(
      "-std=c++20 -D_GLIBCXX_USE_CXX11_ABI={0} -I{1} -isystem {2} "
      "-include {1}/kernelgate/aten_bridge.hpp",
      uses_old_abi(*torch) ? 0 : 1, headers, (*torch / "include").string());
}

}  // namespace kg::harness::native
