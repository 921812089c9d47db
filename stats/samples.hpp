#pragma once

#include <vector>

namespace kg::stats {

/// One block of calls on each side, back to back. Call i had the same inputs on both.
struct Round {
  std::vector<double> base_ns;
  std::vector<double> head_ns;
};

/// The unit of evidence: everything that one fresh pair of processes measured.
struct Pair {
  /// Pairs of one generation were forked from the same parents, and share their luck.
  int generation = 0;
  std::vector<Round> rounds;
};

}  // namespace kg::stats
