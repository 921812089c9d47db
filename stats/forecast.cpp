#include "stats/forecast.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "stats/thresholds.hpp"

namespace kg::stats {
namespace {

constexpr int kFewestToGiveUp = 24;
/// A slowdown that passes the band by less than this part of it is not worth the whole budget.
constexpr double kNegligibleExcess = 0.25;
/// A gain of this many bands is worth pursuing.
constexpr double kClearGain = 2.5;
/// Settling is futile if it takes this many times the pairs so far.
constexpr int kFutileGrowth = 4;
constexpr int kNever = 100'000;
/// A forecast tries this many equally likely changes, and takes the median of their costs.
constexpr std::size_t kForecastDraws = 15;

/// The pairs in all at which a posterior that stays at `centre` will give a verdict, or kNever.
int pairs_for_verdict(const Policy& policy, double centre, double pair_noise, int so_far) {
  const double edge = edge_of(policy);
  const double beyond = std::abs(centre) - edge;
  for (int pairs = so_far + 1; pairs < kNever; pairs += 1 + pairs / 8) {
    const double error = pair_noise / std::sqrt(pairs);
    const double outside =
        normal_tail((edge - centre) / error) + normal_tail((edge + centre) / error);
    if (beyond > 0
            ? beyond >= boundary_sigmas(policy, pairs) * error && enough_agree(policy, pairs, pairs)
            : outside <= risk_of(policy) / 2) {
      return pairs;
    }
  }
  return kNever;
}

}  // namespace

std::optional<int> pairs_to_settle(const Policy& policy, const Posterior& posterior,
                                   const Estimate& estimate, int pairs) {
  // The estimate alone cannot say: while it is loose it often lies near an edge, which the truth
  // does not.
  std::array<int, kForecastDraws> totals{};
  for (std::size_t draw = 0; draw < kForecastDraws; ++draw) {
    const double change = posterior.quantile((static_cast<double>(draw) + 0.5) / kForecastDraws);
    totals.at(draw) = pairs_for_verdict(policy, change, estimate.pair_noise, pairs);
  }
  std::ranges::sort(totals);
  const int total = totals.at(kForecastDraws / 2);
  if (total == kNever) return std::nullopt;
  return total - pairs;
}

bool is_futile(const Policy& policy, const Posterior& posterior, const Estimate& estimate,
               int pairs) {
  if (policy.must_decide || pairs < kFewestToGiveUp) return false;
  const double edge = edge_of(policy);
  const bool harmless =
      1 - posterior.mass_below(edge * (1 + kNegligibleExcess)) <= slight_risk_of(policy);
  const bool no_clear_gain = posterior.mass_below(-edge * kClearGain) <= risk_of(policy);
  if (!harmless || !no_clear_gain) return false;
  const double centre = -std::log(estimate.speedup);
  return pairs_for_verdict(policy, centre, estimate.pair_noise, pairs) - pairs >
         kFutileGrowth * pairs;
}

}  // namespace kg::stats
