#pragma once

#include <cmath>
#include <functional>
#include <random>

#include "bench/replay/simulation.hpp"

namespace kg::stats::testing {

/// One round in which base's calls take a millisecond each, and head's these multiples of it.
inline Pair pair_of(const std::vector<double>& head, int generation = 0) {
  Round round;
  for (const double factor : head) {
    round.base_ns.push_back(1e6);
    round.head_ns.push_back(1e6 * factor);
  }
  return {generation, {round}};
}

/// Log-normal factors that are the same with every standard library.
class Noise {
 public:
  explicit Noise(unsigned seed) : random_(seed) {}
  double operator()(double spread) {
    const double radius = std::sqrt(-2 * std::log(uniform()));
    return std::exp(spread * radius * std::cos(6.283185307179586 * uniform()));
  }
  double uniform() { return (static_cast<double>(random_()) + 0.5) / 4294967296.0; }

 private:
  std::mt19937 random_;
};

using Run = bench::Outcome;

/// The gate's sampling loop. `head_of` gives head's calls in a pair of that generation.
inline Run sample(const std::function<std::vector<double>(int)>& head_of, int budget_in_pairs = 256,
                  const Policy& policy = {}) {
  return bench::simulate([&](int generation) { return pair_of(head_of(generation)); }, policy,
                         budget_in_pairs);
}

}  // namespace kg::stats::testing
