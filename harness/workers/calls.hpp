#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "harness/model/kernel_spec.hpp"
#include "harness/tensors/generate.hpp"

/// What goes into a call of a kernel, and what comes out.
namespace kg::harness {

/// A Python object of base's making, which the gate hands on unread.
struct Pickle {
  std::string hex;
};

struct Argument {
  std::string name;
  std::variant<Tensor, Value, Pickle> held;
  Role role = Role::in;
  bool constant = false;
  bool gradient = false;
  /// Whether its values may be changed freely, within `constraints`.
  bool free = false;
  ValueConstraints constraints;

  [[nodiscard]] const Tensor* tensor() const { return std::get_if<Tensor>(&held); }
};

/// What stays the same for a worker's whole life: the constructed module and the constant inputs.
struct Setup {
  /// Workers are replaced when this changes, so that a kernel may keep what it derives from them.
  std::string identity;
  std::uint64_t seed = 0;
  Pickle init;
  std::vector<Argument> weights;
  /// The weights that are trained, and those that a call writes.
  std::vector<std::string> parameters;
  std::vector<std::string> buffers;
};

struct Inputs {
  DType dtype = DType::float32;
  Sizes sizes;
  /// The KernelBench form's globals.
  Sizes own_sizes;
  std::shared_ptr<const Setup> setup;
  std::vector<Argument> arguments;
  /// For the kernel's own random numbers.
  std::uint64_t seed = 0;

  [[nodiscard]] std::size_t bytes() const {
    std::size_t sum = 0;
    for (const Argument& argument : arguments) {
      if (const Tensor* tensor = argument.tensor()) sum += tensor->span_bytes();
    }
    return sum;
  }
};

/// One leaf of a nested result.
struct Output {
  /// `output[1]['mean']`, `gradient['x']`
  std::string name;
  /// `a tensor on cpu`, `a number`, `None`
  std::string kind;
  std::optional<Tensor> tensor;
};

/// The tensors of `outputs` lie in shared memory, and last until that worker's next request.
struct Outcome {
  std::vector<Output> outputs;
  /// What the call left in each argument that it changed, by position.
  std::map<std::size_t, Tensor> written;
  /// The argument past whose end it wrote.
  std::optional<std::size_t> overran;
  double ns = 0;
  double host_ns = 0;
  bool throttled = false;

  /// A copy that lasts.
  [[nodiscard]] Outcome kept() const {
    Outcome copy = *this;
    for (Output& output : copy.outputs) {
      if (output.tensor) output.tensor = clone(*output.tensor);
    }
    return copy;
  }
};

struct CallOptions {
  std::optional<std::uint8_t> poison;
  /// Reseed Python's and NumPy's generators too, which takes longer than a small kernel.
  bool reseed_all = true;
  /// Hold on to the results, for revisit().
  bool keep = false;
  /// Copy no results out.
  bool discard = false;
};

/// Consecutive calls in one request.
struct Block {
  std::vector<Outcome> calls;
  /// The whole request, by the worker's clock and by the gate's.
  double inner_ns = 0;
  double outer_ns = 0;
};

}  // namespace kg::harness
