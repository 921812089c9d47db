#pragma once

#include <stdexcept>

namespace kg {

inline constexpr int kExitPass = 0;
inline constexpr int kExitFail = 1;
inline constexpr int kExitUsage = 2;
inline constexpr int kExitNoVerdict = 3;

/// Bad usage or configuration: exit 2. The message names the cause and the mend. Any other
/// exception that reaches main() is exit 3.
struct UsageError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

}  // namespace kg
