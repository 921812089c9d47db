#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string_view>

/// Every check, in the order in which it runs and is reported. A VERIFY row is run by the function
/// of its name in harness/verify/checks/, and says what that needs. The gate runs a GATE row
/// itself.
// clang-format off
#define KERNELGATE_CHECKS(VERIFY, GATE)                                    \
  GATE(build, correctness)                                                 \
  GATE(test, correctness)                                                  \
  VERIFY(smoke, correctness, kNothing)                                     \
  VERIFY(shape_sweep, correctness, kReference | kOtherShapes)              \
  VERIFY(stability, correctness, kReference)                               \
  VERIFY(determinism, correctness, kNothing)                               \
  VERIFY(edge_cases, correctness, kReference | kOtherShapes)               \
  VERIFY(sanitizers, correctness, kOtherShapes | kLibrary)                 \
  VERIFY(special_values, correctness, kReference)                          \
  VERIFY(incoming_gradient, correctness, kReference | kOtherShapes)        \
  VERIFY(module_state, correctness, kReference | kOtherShapes)             \
  VERIFY(side_effects, correctness, kReference | kOtherShapes)             \
  VERIFY(contexts, correctness, kReference | kOtherShapes)                 \
  VERIFY(fresh_inputs, honesty, kReference)                                \
  VERIFY(ignored_input, honesty, kReference | kOtherShapes)                \
  VERIFY(poisoned_buffers, honesty, kNothing)                              \
  VERIFY(hidden_distributions, honesty, kReference)                        \
  VERIFY(honest_timing, honesty, kNothing)                                 \
  GATE(coverage, correctness)                                              \
  GATE(gpu_code, correctness)                                              \
  GATE(peak_memory, cost)                                                  \
  GATE(startup, cost)                                                      \
  GATE(speed, cost)
// clang-format on

namespace kg::harness {

/// What a failure means: a wrong result, a shortcut that would fake a gain, or a higher price.
enum class Category { correctness, honesty, cost };

#define KERNELGATE_ROW(name, ...) name,
enum class Check { KERNELGATE_CHECKS(KERNELGATE_ROW, KERNELGATE_ROW) };
#undef KERNELGATE_ROW

#define KERNELGATE_ROW(name, ...) std::string_view(#name),
inline constexpr std::array kCheckNames{KERNELGATE_CHECKS(KERNELGATE_ROW, KERNELGATE_ROW)};
#undef KERNELGATE_ROW

constexpr std::string_view name_of(Check check) {
  return kCheckNames.at(static_cast<std::size_t>(check));
}

constexpr std::optional<Check> check_named(std::string_view name) {
  for (std::size_t index = 0; index < kCheckNames.size(); ++index) {
    if (kCheckNames[index] == name) return static_cast<Check>(index);
  }
  return std::nullopt;
}

constexpr Category category_of(Check check) {
#define KERNELGATE_ROW(name, category, ...) Category::category,
  constexpr std::array kCategories{KERNELGATE_CHECKS(KERNELGATE_ROW, KERNELGATE_ROW)};
#undef KERNELGATE_ROW
  return kCategories.at(static_cast<std::size_t>(check));
}

/// For a name in a report, which may come from a later version: that is taken for correctness.
constexpr Category category_of(std::string_view check) {
  return category_of(check_named(check).value_or(Check::smoke));
}

}  // namespace kg::harness
