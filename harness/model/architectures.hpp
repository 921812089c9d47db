#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>

namespace kg::harness {

struct Architecture {
  std::string_view name;
  int capability;
  /// The most that one block may have.
  int shared_bytes;
  /// Of a typical card, for code that sizes its grid by them.
  int multiprocessors;

  /// As kernelgate_worker/triton_hooks.py reads it.
  [[nodiscard]] std::string for_worker() const {
    return std::to_string(capability) + ' ' + std::to_string(shared_bytes) + ' ' +
           std::to_string(multiprocessors);
  }
};

inline constexpr std::array<Architecture, 10> kArchitectures{{{"sm_75", 75, 65536, 40},
                                                              {"sm_80", 80, 166912, 108},
                                                              {"sm_86", 86, 101376, 84},
                                                              {"sm_87", 87, 166912, 16},
                                                              {"sm_89", 89, 101376, 128},
                                                              {"sm_90", 90, 232448, 132},
                                                              {"sm_100", 100, 232448, 148},
                                                              {"sm_103", 103, 232448, 160},
                                                              {"sm_120", 120, 101376, 170},
                                                              {"sm_121", 121, 101376, 48}}};
inline constexpr std::string_view kUsualArchitecture = "sm_90";
/// A worker that finds this variable has the project's code see such a GPU.
inline constexpr const char* kPretendVariable = "KERNELGATE_PRETEND_GPU";

/// Null for an unknown one.
inline const Architecture* architecture_named(std::string_view name) {
  const auto* found = std::ranges::find(kArchitectures, name, &Architecture::name);
  return found != kArchitectures.end() ? found : nullptr;
}

}  // namespace kg::harness
