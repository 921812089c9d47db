#pragma once

#include <cstddef>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "harness/workers/native/guarded_memory.hpp"
#include "harness/workers/native/library.hpp"

namespace kg::harness::native {

/// Where a tensor lies in shared memory.
struct Placed {
  std::string dtype;
  std::vector<std::int64_t> shape;
  std::vector<std::int64_t> strides;
  std::size_t offset = 0;
  bool constant = false;
  /// Whether the config promises an aligned start.
  bool aligned = false;
};

struct Argument {
  std::string name;
  std::variant<std::monostate, Placed, std::int64_t, double, std::string> held;
};

/// The shared memory that results are copied into.
struct Results {
  std::span<std::byte> memory;
  std::size_t used = 0;
};

/// One call of a kernel, with its outputs.
class Call {
 public:
  /// With a `guard`, the kernel gets each tensor beside a page that it cannot touch.
  Call(const KernelLibrary& library, std::vector<Argument> arguments, std::span<std::byte> inputs,
       std::uint64_t seed, std::optional<GuardedMemory::Touches> guard);
  Call(Call&&) noexcept;
  Call& operator=(Call&&) noexcept;
  ~Call();

  /// Runs the library's set-up step on the state that it last left, and gives the new one.
  void* set_up(void* state);
  /// Gives the nanoseconds that the kernel took.
  double time(void* state, std::optional<std::uint8_t> poison);
  [[nodiscard]] std::size_t output_count() const;
  /// Nothing for an undefined tensor, which is Python's None.
  std::optional<Placed> copy_out(std::size_t index, Results& results) const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace kg::harness::native
