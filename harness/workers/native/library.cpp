#include "harness/workers/native/library.hpp"

#include <dlfcn.h>
#include <fmt/format.h>

#include "harness/workers/native/error.hpp"
#include "harness/workers/native/own_code.hpp"
#include "harness/workers/native/torch_finder.hpp"

namespace kg::harness::native {
namespace {

namespace fs = std::filesystem;

void* open_library(const std::string& file) {
  if (!fs::is_regular_file(file)) {
    throw Error(
        "KernelNotFoundError",
        fmt::format("there is no file {}; make it with `build:`, or correct `library:`", file));
  }
  const auto try_to_open = [&] {
    return dlopen(fs::absolute(file).c_str(), RTLD_NOW | RTLD_LOCAL);
  };
  if (void* handle = try_to_open()) return handle;
  const std::string reason = dlerror();
  const std::optional<fs::path> torch = find_torch();
  if (!torch) {
    throw Error("ImportError",
                reason + "; if it uses ATen, name an interpreter that has torch with `python:`");
  }
  const bool has_torch =
      dlopen((*torch / "lib/libtorch_cpu.so").c_str(), RTLD_LAZY | RTLD_GLOBAL) != nullptr;
  void* handle = has_torch ? try_to_open() : nullptr;
  if (handle == nullptr) throw Error("ImportError", dlerror());
  // libtorch holds a BLAS and an OpenMP runtime, which must not stand in for the project's.
  if (!own_code_uses_torch()) throw Error("ImportError", reason);
  return handle;
}

template <typename Function>
Function* function_in(void* handle, const std::string& name) {
  return reinterpret_cast<Function*>(dlsym(handle, name.c_str()));
}

}  // namespace

KernelLibrary::KernelLibrary(const std::string& file, const std::string& entry)
    : file_(file),
      handle_(open_library(file)),
      function_(function_in<const char*(kg_call*)>(handle_, "kernelgate_1_" + entry)),
      setup_(function_in<const char*(kg_call*)>(handle_, "kernelgate_setup_1_" + entry)) {
  if (function_ == nullptr) {
    throw Error("KernelNotFoundError",
                fmt::format("{} defines no `{}`; define it with KERNELGATE_KERNEL or "
                            "KERNELGATE_ATEN_KERNEL, or name another with `entry:`",
                            file, entry));
  }
  bind_own_symbols(handle_);
  if (const auto fill = function_in<void(AtenBridge*)>(handle_, "kernelgate_aten_1")) {
    fill(&aten_.emplace());
  }
}

void KernelLibrary::set_threads(int threads) {
  threads_ = threads;
  if (aten_) aten_->set_threads(threads);
  if (const auto tell = function_in<void(int)>(handle_, "omp_set_num_threads")) tell(threads);
}

}  // namespace kg::harness::native
