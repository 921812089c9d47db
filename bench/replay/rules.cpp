#include "bench/replay/rules.hpp"

#include <boost/math/distributions/students_t.hpp>
#include <numeric>

#include "stats/order.hpp"
#include "stats/thresholds.hpp"

namespace kg::bench {

Outcome sample(Playback playback, stats::Policy policy, int budget_in_pairs) {
  policy.forecasts = false;
  return simulate([&](int generation) { return playback.next(generation); }, policy,
                  budget_in_pairs);
}

bool student_finds_slower(Playback playback, const stats::Policy& policy, int budget_in_pairs) {
  constexpr int kFirstLook = 4;
  const double edge = stats::edge_of(policy);
  double sum = 0;
  double squares = 0;
  for (int pairs = 1; pairs <= budget_in_pairs; ++pairs) {
    double base = 0;
    double head = 0;
    for (const stats::Round& round : playback.next(0).rounds) {
      base += std::reduce(round.base_ns.begin(), round.base_ns.end());
      head += std::reduce(round.head_ns.begin(), round.head_ns.end());
    }
    const double ratio = std::log(head / base);
    sum += ratio;
    squares += ratio * ratio;
    if (pairs < kFirstLook) continue;
    const double mean = sum / pairs;
    const double error = std::sqrt(std::max(squares - sum * mean, 1e-18) / (pairs - 1) / pairs);
    const auto mass_below = [&](double x) {
      return boost::math::cdf(boost::math::students_t(pairs - 1), (x - mean) / error);
    };
    // Nearer than two errors, neither answer is possible, and the distribution is dear.
    if (mean > edge + 2 * error) {
      if (mass_below(edge) <= stats::normal_tail(stats::boundary_sigmas(policy, pairs)))
        return true;
    } else if (mean < edge - 2 * error && 1 - mass_below(edge) <= stats::slight_risk_of(policy)) {
      return false;
    }
  }
  return false;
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
