#pragma once

#include <cstddef>
#include <string>

#include "gate/config/config.hpp"
#include "gate/support/errors.hpp"

/// What can only be judged once a kernel's settings are all known, from the file or the command
/// line.
namespace kg::config {

struct InvalidKernel : UsageError {
  InvalidKernel(const std::string& message, std::string input_name)
      : UsageError(message), input(std::move(input_name)) {}
  /// The input at fault, if it is one.
  std::string input;
};

/// Works out every input at every batch size, allocating none. Throws InvalidKernel.
void validate(const Kernel& kernel);

/// What a config's kernels add up to. It is counted first, so that validate() is always quick.
struct Totals {
  std::size_t cells = 0;
  std::size_t work = 0;

  /// Throws InvalidKernel past a limit.
  void add(const Kernel& kernel);
};

/// Those of `runtimes` that can run this kind of kernel, native or Python.
std::vector<harness::Runtime> fitting(const Kernel& kernel, std::vector<harness::Runtime> runtimes);

}  // namespace kg::config
