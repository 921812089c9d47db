#include "harness/sampling/pair_sample.hpp"

#include <algorithm>
#include <numeric>

namespace kg::harness {
namespace {

/// Waking a frozen process takes up to this much longer at one time than at another.
constexpr double kWakingNanoseconds = 150e3;
constexpr double kOverheadMargin = 0.5;
constexpr double kTimedMargin = 0.03;

}  // namespace

void charge_hidden_time(PairSample& sample) {
  if (sample.rounds.empty()) return;
  for (const Side side : kSides) {
    std::vector<double> excesses;
    bool always = true;
    for (const PerSide<BlockTimes>& round : sample.rounds) {
      const BlockTimes& theirs = round[other(side)];
      const double excess = round[side].unexplained_ns - theirs.unexplained_ns;
      const auto& own = round[side].latency_ns.empty() ? round[side].ns : round[side].latency_ns;
      const double timed = std::reduce(own.begin(), own.end());
      always = always && excess > kWakingNanoseconds + kTimedMargin * timed +
                                      kOverheadMargin * std::max(theirs.unexplained_ns, 0.0);
      excesses.push_back(excess);
    }
    if (!always) continue;
    std::ranges::sort(excesses);
    const double hidden = excesses[excesses.size() / 2];
    for (PerSide<BlockTimes>& round : sample.rounds) {
      BlockTimes& block = round[side];
      const double each = hidden / static_cast<double>(block.ns.size());
      for (double& ns : block.latency_ns) ns += each;
      if (!block.latency_ns.empty() && !sample.by_latency) continue;
      for (double& ns : block.ns) ns += each;
    }
    sample.charged_ns[side] = hidden * static_cast<double>(sample.rounds.size());
  }
}

}  // namespace kg::harness
