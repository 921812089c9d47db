#pragma once

#include <functional>
#include <vector>

#include "harness/sampling/pair_sample.hpp"
#include "harness/sampling/schedule.hpp"

/// A pair that lives for thousands of calls, and so meets what a short one cannot: a cache that
/// fills, or a stall in every thousandth call.
namespace kg::harness {

/// Each side's calls after its warm-up, in order.
using Life = PerSide<std::vector<double>>;

/// As many calls as `seconds` pay for, by what the sample's calls took. 0 where those would be too
/// few to show more than it did.
int affordable_life(const PairSample& sample, std::size_t input_bytes, double seconds);

/// Runs the source's current pair for that many calls, or until they have taken `most_seconds`.
Life live(PairSource& source, const Schedule& schedule, int calls, double most_seconds,
          const std::function<Side()>& opener);

struct Ageing {
  /// That the shortest life had.
  int calls = 0;
  /// Each side's mean call over its life, against its first calls.
  PerSide<double> drag{1, 1};
  /// Whether short pairs would misjudge the cell.
  bool matters = false;
};

/// Lives for about so many calls, in new processes each time.
using FreshLife = std::function<Life(int calls)>;

/// It asks for another life only while the answer matters.
Ageing find_ageing(const FreshLife& fresh_life, int calls, int block);

/// The life as one round of one call, which takes the mean time.
PairSample sample_of(const Life& life);

}  // namespace kg::harness
