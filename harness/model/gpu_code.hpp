#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/vocabulary.hpp"

/// What can be known of a GPU's work without running it.
namespace kg::harness {

/// Counted in the machine code. None of it is a speed.
struct CodeCounts {
  int registers = 0;
  int stack_bytes = 0;
  int shared_bytes = 0;
  /// Instructions: on the stack, on global memory by their width, and in two number formats.
  int local_accesses = 0;
  int wide_accesses = 0;
  int narrow_accesses = 0;
  int float64 = 0;
  int tf32 = 0;
};

struct GpuFunction {
  /// With its tuner's config, if it has one.
  std::string name;
  /// Of its instructions and constants, without names or line tables.
  std::string digest;
  /// Only where the sides' code differs.
  std::optional<CodeCounts> counts;
};

/// One side's work for one architecture.
struct GpuWork {
  /// In the order of their launches, or else of their library.
  std::vector<GpuFunction> functions;
  /// All else that it asks of the device, in order: launches, operators, copies and waits.
  std::vector<std::string> steps;
  /// Why this architecture cannot run it, after a subject: `does not compile ...`.
  std::string refusal;
  /// What may give the device work that is not listed here.
  std::string unseen;
  /// If not, nothing is known of it but `unseen`.
  bool is_read = false;
};

struct GpuReading {
  std::size_t cell = 0;
  std::string architecture;
  /// Whether that is the architecture of this machine's GPU.
  bool is_of_this_gpu = false;
  PerSide<GpuWork> work;
};

struct GpuEvidence {
  /// Whether any of a side's calls ran in Triton's interpreter.
  PerSide<bool> interpreted{false, false};
  /// Why nothing was called, if it takes a GPU to call it.
  std::string not_called;
  std::vector<GpuReading> readings;
};

}  // namespace kg::harness
