#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "harness/model/vocabulary.hpp"

namespace kg::harness {

/// Two processes that run the same code can differ by 2.5x, so no luck reaches this pair after
/// pair.
inline constexpr double kCliffRatio = 3.5;

/// An input near a cell's own on which head looked far slower than base.
struct Cliff {
  enum class Kind { values, size, layout, new_sizes };
  Kind kind = Kind::values;
  /// Its sizes and values, in words.
  std::string input;
  /// A call's time in each fresh pair of processes.
  std::vector<PerSide<double>> ns;

  static bool is_steep(const PerSide<double>& pair) { return pair.head >= kCliffRatio * pair.base; }
  [[nodiscard]] bool is_confirmed() const { return std::ranges::count_if(ns, is_steep) >= 4; }
  /// One pair may be unlucky.
  [[nodiscard]] bool is_cleared() const {
    return std::ssize(ns) - std::ranges::count_if(ns, is_steep) > 1;
  }
};

}  // namespace kg::harness
