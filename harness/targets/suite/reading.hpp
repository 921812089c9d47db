#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/lines.hpp"
#include "harness/tensors/tensor.hpp"

namespace kg::harness {

/// A part of what a benchmark's function returned, or could write to.
struct ResultLeaf {
  /// A branch's parts follow it. Nothing is known of what an opaque leaf holds.
  enum class Form { plain, array, branch, opaque };
  enum class Use { result, written, read };

  std::string path;
  /// `an integer`, `3 items`, `float32[4, 64]`.
  std::string kind;
  /// The value, or a hash of it.
  std::string text;
  Form form = Form::plain;
  Use use = Use::result;
  /// Whether it lies below an object's attribute, and below one whose name starts with `_`.
  bool is_attribute = false;
  bool is_private = false;
  /// An array's values, unless it was only read or there was no room for them.
  std::optional<Tensor> tensor;
  /// Whose tolerance an array is held to.
  DType precision = DType::float32;
};

/// Of one call.
using ResultLeaves = std::vector<ResultLeaf>;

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
  /// Where the format tells: the benchmark's file, and what each of its first calls gave.
  std::string file;
  std::vector<ResultLeaves> results;
  /// The end of its output, where nothing else shows that it did its work.
  std::string printed;
  /// What a reader should know of how its rows were read.
  std::string remark;
  /// Of a test that was followed.
  Lines lines;

  [[nodiscard]] bool ran() const { return status == Status::ran; }
  [[nodiscard]] bool failed() const { return status == Status::wrong || status == Status::broken; }
};

/// By full name.
using Readings = std::map<std::string, Reading>;

}  // namespace kg::harness
