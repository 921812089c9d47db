#pragma once

#include <cmath>
#include <cstdint>
#include <string_view>
#include <utility>
#include <vector>

namespace kg::harness {

/// SplitMix64. Unlike <random>'s distributions, it gives a seed the same values on every system.
class Random {
 public:
  explicit Random(std::uint64_t seed) : state_(seed) {}

  std::uint64_t next() {
    std::uint64_t bits = state_ += 0x9e3779b97f4a7c15;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111eb;
    return bits ^ (bits >> 31);
  }
  /// In [0, 1).
  double uniform() { return static_cast<double>(next() >> 11) * 0x1p-53; }
  double between(double low, double high) { return low + (high - low) * uniform(); }
  double log_between(double low, double high) { return low * std::pow(high / low, uniform()); }
  std::size_t below(std::size_t count) { return next() % count; }
  bool coin() { return (next() & 1U) != 0; }

  template <typename T>
  void shuffle(std::vector<T>& items) {
    for (std::size_t left = items.size(); left > 1; --left) {
      std::swap(items[left - 1], items[below(left)]);
    }
  }

 private:
  std::uint64_t state_;
};

/// An independent seed for each label, so that one stage's draws never shift another's.
inline std::uint64_t derive(std::uint64_t seed, std::string_view label) {
  for (const char letter : label) seed = Random(seed ^ static_cast<unsigned char>(letter)).next();
  return Random(seed).next();
}

}  // namespace kg::harness
