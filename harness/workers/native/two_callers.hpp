#pragma once

#include <functional>

#include "harness/workers/native/call.hpp"

namespace kg::harness::native {

struct Caller {
  std::function<Call()> make_call;
  /// Of a set-up step of its own.
  void* state = nullptr;
};

/// Both call again and again, each in its own thread, until one of `own`'s calls has overlapped one
/// of `rival`'s. Gives that call. Throws Error if they block each other, and the process must then
/// end. One call alone takes `nanoseconds`.
Call overlapping(const Caller& own, const Caller& rival, double nanoseconds);

}  // namespace kg::harness::native
