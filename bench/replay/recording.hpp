#pragma once

#include <filesystem>
#include <random>
#include <string>
#include <vector>

#include "stats/samples.hpp"

namespace kg::bench {

/// Timings of identical code on both sides.
struct Recording {
  std::string name;
  std::vector<stats::Pair> pairs;
};

/// Every `.csv` file in the folder, by name.
std::vector<Recording> read_recordings(const std::filesystem::path& folder);

/// A known change to head's times.
struct Effect {
  double every_call = 1;
  /// Each `period`th call takes `slow_call` times as long again.
  int period = 1;
  double slow_call = 1;
  /// Luck, not a change: it lasts for the first generation only.
  double first_generation = 1;
  /// As `slow_call`, but in base.
  double slow_call_of_base = 1;

  /// Head's mean time over base's.
  [[nodiscard]] double ratio() const {
    return every_call * (period - 1 + slow_call) / (period - 1 + slow_call_of_base);
  }
};

/// Consecutive pairs from a random start, each with its sides swapped at random.
class Playback {
 public:
  Playback(const Recording& recording, const Effect& effect, std::mt19937_64& random);
  const stats::Pair& next(int generation);

 private:
  const Recording* recording_;
  Effect effect_;
  std::mt19937_64* random_;
  std::size_t position_;
  int calls_;
  stats::Pair pair_;
};

}  // namespace kg::bench
