#include "bench/replay/rules.hpp"

#include "stats/order.hpp"

namespace kg::bench {

Outcome sample(Playback playback, stats::Policy policy, int budget_in_pairs) {
  policy.forecasts = false;
  // The worst that the gate's watch for warm-up gives: one early call a side.
  const stats::Round watched = playback.next(0).rounds.front();
  return simulate([&](int generation) { return playback.next(generation); }, policy,
                  budget_in_pairs, {watched.base_ns.front(), watched.head_ns.front()});
}

bool asv_finds_slower(Playback playback) {
  std::vector<double> base;
  std::vector<double> head;
  for (int process = 0; process < 2; ++process) {
    const std::size_t wanted = base.size() + 5;
    for (const stats::Round& round : playback.next(process).rounds) {
      for (std::size_t i = 0; i < round.base_ns.size() && base.size() < wanted; ++i) {
        base.push_back(round.base_ns[i]);
        head.push_back(round.head_ns[i]);
      }
    }
  }
  int inversions = 0;
  for (const double b : base) {
    for (const double h : head) inversions += b > h ? 1 : 0;
  }
  // With ten samples a side, two-sided p < 0.002 means U <= 10.
  return inversions <= 10 && stats::median(head) > 1.1 * stats::median(base);
}

}  // namespace kg::bench
