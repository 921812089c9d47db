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

/// Adds the kernel's cells to `total`. Throws InvalidKernel past kMaxCells.
void count_cells(const Kernel& kernel, std::size_t& total);

/// Those of `runtimes` that can run this kind of kernel, native or Python.
std::vector<harness::Runtime> fitting(const Kernel& kernel, std::vector<harness::Runtime> runtimes);

}  // namespace kg::config
