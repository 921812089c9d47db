#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/tensors/tensor.hpp"

namespace kg::harness {

/// A part of what a benchmark's function gave.
struct ResultLeaf {
  std::string path;
  /// What must be equal: a plain value, or the kind and shape of `tensor`.
  std::string text;
  std::optional<Tensor> tensor;
  /// Whose tolerance `tensor` is held to.
  DType precision = DType::float32;
};

/// What one run of a suite says of one benchmark.
struct Reading {
  /// `wrong`: one of its own checks failed. `broken`: it could not run, or gave no usable time.
  enum class Status { ran, skipped, wrong, broken };
  Status status = Status::ran;
  /// Goes after a subject: `reports an error: ...`.
  std::string why;
  std::string log_tail;
  /// For one iteration, a value for each repetition.
  std::vector<double> ns;
  /// Of one repetition and one thread, where the harness tells.
  std::int64_t iterations = 0;
  /// For pytest: the test's file, and as much of the function's result as can be compared.
  std::string file;
  std::vector<ResultLeaf> results;

  [[nodiscard]] bool ran() const { return status == Status::ran; }
  [[nodiscard]] bool failed() const { return status == Status::wrong || status == Status::broken; }
};

/// By full name.
using Readings = std::map<std::string, Reading>;

}  // namespace kg::harness
