#pragma once

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <string>

namespace kg::harness {

/// What the reference is like on ordinary inputs.
struct Traits {
  struct Result {
    /// The usual size of its values.
    double magnitude = 0;
    /// A value that dwarfs the rest and that no input moves, as a mask's does.
    std::optional<double> filler;
    /// Whether it holds infinities or NaNs by design.
    bool not_finite = false;
    /// Whether head's is compared by its distribution, and not value by value.
    bool random = false;
  };
  /// By name.
  std::map<std::string, Result> results;
  /// The usual size of each input's values.
  std::map<std::string, double> inputs;
  /// The inputs that it writes.
  std::set<std::string> writes;

  /// Whether it draws random numbers, and whether it does so from a source that no seed fixes.
  bool random = false;
  bool unseedable = false;
  bool constant = false;
  /// Whether any input differs from one seed to the next.
  bool inputs_vary = true;

  [[nodiscard]] bool has_random_results() const {
    return std::ranges::any_of(results, [](const auto& result) { return result.second.random; });
  }
  [[nodiscard]] Result of(const std::string& result) const {
    const auto found = results.find(result);
    return found != results.end() ? found->second : Result{};
  }
};

}  // namespace kg::harness
