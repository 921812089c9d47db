#pragma once

#include <dlfcn.h>

#include <stdexcept>
#include <string>

namespace kg::harness::device {

/// One of NVIDIA's libraries, found as the program runs, so that building needs no toolkit. It is
/// never unloaded.
class LoadedLibrary {
 public:
  explicit LoadedLibrary(const std::string& file)
      : handle_(file.empty() ? nullptr : dlopen(file.c_str(), RTLD_NOW)) {}

  explicit operator bool() const { return handle_ != nullptr; }
  [[nodiscard]] bool has(const char* name) const { return dlsym(handle_, name) != nullptr; }

  /// Gives the function's status. The arguments must have the very widths that it declares.
  template <typename... Arguments>
  int call(const char* name, Arguments... arguments) const {
    void* function = dlsym(handle_, name);
    if (function == nullptr) throw std::runtime_error(std::string("the driver has no ") + name);
    return reinterpret_cast<int (*)(Arguments...)>(function)(arguments...);
  }

 private:
  void* handle_;
};

}  // namespace kg::harness::device
