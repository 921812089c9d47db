#pragma once

#include <stdexcept>
#include <string>

#include "harness/model/vocabulary.hpp"

namespace kg::harness {

/// A side's code did not give an answer. what() goes after a subject: `raised ValueError: ...`.
struct Fault : std::runtime_error {
  enum class Kind {
    raised,
    died,
    timed_out,
    wrong_code,
    no_device,
    device_full,
    no_worker,
    /// From outside: by a person, a runner or the system.
    killed,
    /// The gate's own trouble. what() is a whole sentence.
    unexpected,
  };

  Fault(Kind kind, Side side, const std::string& what, std::string log_tail = "")
      : std::runtime_error(what), kind(kind), side(side), log_tail(std::move(log_tail)) {}

  /// Whether it says something about the kernel, and not about the machine or the set-up.
  [[nodiscard]] bool is_the_kernels() const {
    return kind != Kind::wrong_code && kind != Kind::no_worker && is_the_sides();
  }
  /// If not, `side` only says who was running at the time.
  [[nodiscard]] bool is_the_sides() const {
    return kind != Kind::no_device && kind != Kind::killed && kind != Kind::unexpected;
  }

  Kind kind;
  Side side;
  std::string log_tail;
};

/// Sizes make no valid input: a shape is negative, a range empty, or all too large.
struct Unsuitable : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace kg::harness
