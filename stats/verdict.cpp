#include "stats/verdict.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <map>
#include <stdexcept>

#include "stats/model.hpp"
#include "stats/order.hpp"
#include "stats/thresholds.hpp"

namespace kg::stats {
namespace {

/// Parts of 1 - confidence. The chance of no slowdown that may remain when one generation is set
/// aside, and the chance of a slowdown at which a cell is let go.
constexpr double kConfirmShare = 0.2;
constexpr double kReleaseShare = 0.2;
/// Four pairs give a verdict if the budget ends there; if it does not, a fifth is worth its cost.
constexpr double kAgreementShareToStop = 0.25;
/// Past this many pairs, the likelihood has seen what outliers this machine makes.
constexpr int kHandful = 32;
constexpr int kFewestToConfirm = 2;
constexpr int kFewestToRelease = 6;
constexpr int kFewestToGiveUp = 24;
/// A slowdown that passes the band by less than this part of it is not worth the whole budget.
constexpr double kNegligibleExcess = 0.25;
/// A gain of this many bands is worth pursuing.
constexpr double kClearGain = 2.5;
/// Settling is futile if it takes this many times the pairs so far.
constexpr int kFutileGrowth = 4;
constexpr int kMostPairsToSettle = 100'000;
/// A forecast tries this many equally likely changes, and takes the median of their costs.
constexpr std::size_t kForecastDraws = 15;

}  // namespace

struct Evidence::State {
  /// The model of all generations but one. Built only for a cell that looks slower.
  struct Others {
    Model model;
    std::size_t seen = 0;
  };

  Policy policy;
  double edge = 0;
  Model model;
  std::vector<Observation> observations;
  std::vector<double> base_means;
  std::map<int, Others> without;
  std::optional<double> warmup_vote;

  [[nodiscard]] double risk() const { return 1 - policy.confidence; }

  /// The chance that the change is not beyond the band, in the direction of `sign`. Once the whole
  /// posterior agrees, the sharpest of its accounts may stand for it.
  [[nodiscard]] double chance_not_beyond(const Posterior& posterior, int sign) const {
    const auto inside = [&](const auto& of) {
      return sign > 0 ? of.mass_below(edge) : 1 - of.mass_below(-edge);
    };
    const double whole = inside(posterior);
    return whole <= risk() ? std::min({whole, inside(posterior.typical), inside(posterior.steady)})
                           : whole;
  }

  [[nodiscard]] bool enough_agree(int sign, double share = 1,
                                  std::optional<double> one_more = std::nullopt) const {
    if (model.pairs() > kHandful) return true;
    std::vector<double> changes;
    changes.reserve(observations.size());
    for (const Observation& pair : observations) changes.push_back(sign * pair.typical_ratio);
    // To agree with a large change, a pair must come at least half way.
    const double bar = std::max(edge, median(std::move(changes)) / 2);
    auto agreeing = std::ranges::count_if(observations, [&](const Observation& pair) {
      return std::max(sign * pair.typical_ratio, sign * pair.mean_ratio) > bar;
    });
    if (one_more && sign * *one_more > bar) ++agreeing;
    const int pairs = model.pairs() + (one_more ? 1 : 0);
    return chance_of_agreeing(static_cast<int>(agreeing), pairs) <=
           share * allowed_chance_of_agreeing(policy);
  }

  bool slower_without(int generation) {
    Others& others = without[generation];
    for (; others.seen < observations.size(); ++others.seen) {
      const Observation& next = observations[others.seen];
      if (next.generation != generation) others.model.add(next);
    }
    return others.model.pairs() >= kFewestToConfirm &&
           chance_not_beyond(others.model.posterior(), 1) <= kConfirmShare * risk();
  }

  bool slower_without_any_one() {
    return std::ranges::all_of(without, [&](auto& entry) { return slower_without(entry.first); });
  }

  /// The pairs in all at which the posterior, if it stays where it is, will give a verdict.
  [[nodiscard]] std::optional<int> pairs_for_verdict(double centre, double pair_noise) const {
    const double beyond = std::abs(centre) - edge;
    for (int pairs = model.pairs() + 1; pairs <= kMostPairsToSettle; pairs += 1 + pairs / 8) {
      const double error = pair_noise / std::sqrt(pairs);
      const double outside =
          normal_tail((edge - centre) / error) + normal_tail((edge + centre) / error);
      if (beyond > 0 ? beyond >= boundary_sigmas(policy, pairs) * error &&
                           chance_of_agreeing(pairs, pairs) <= allowed_chance_of_agreeing(policy)
                     : outside <= risk() / 2) {
        return pairs;
      }
    }
    return std::nullopt;
  }

  /// The further pairs that would probably give a verdict. The estimate alone cannot say: while it
  /// is loose it often lies near an edge, which the truth does not.
  [[nodiscard]] std::optional<int> forecast(const Posterior& posterior, double pair_noise) const {
    constexpr int kNever = kMostPairsToSettle + 1;
    std::array<int, kForecastDraws> totals{};
    for (std::size_t draw = 0; draw < kForecastDraws; ++draw) {
      const double change = posterior.quantile((static_cast<double>(draw) + 0.5) / kForecastDraws);
      totals.at(draw) = pairs_for_verdict(change, pair_noise).value_or(kNever);
    }
    std::ranges::sort(totals);
    const int total = totals.at(kForecastDraws / 2);
    if (total == kNever) return std::nullopt;
    return total - model.pairs();
  }

  /// Whether an undecided cell cannot fail any more, and is too near an edge to settle soon.
  [[nodiscard]] bool futile(const Posterior& posterior, const Estimate& estimate) const {
    if (policy.must_decide || model.pairs() < kFewestToGiveUp) return false;
    const double release = kReleaseShare * risk();
    const bool harmless = 1 - posterior.mass_below(edge * (1 + kNegligibleExcess)) <= release;
    const bool no_clear_gain = posterior.mass_below(-edge * kClearGain) <= risk();
    if (!harmless || !no_clear_gain) return false;
    const auto total = pairs_for_verdict(-std::log(estimate.speedup), estimate.pair_noise);
    return !total || *total - model.pairs() > kFutileGrowth * model.pairs();
  }

  void decide(const Posterior& posterior, Estimate& estimate) {
    const int pairs = model.pairs();
    const double bound = std::min(risk(), normal_tail(boundary_sigmas(policy, pairs)));
    const double not_slower = chance_not_beyond(posterior, 1);
    const bool slower = not_slower <= bound && enough_agree(1);
    if (slower && slower_without_any_one()) {
      estimate.verdict = Verdict::slower;
      if (enough_agree(1, kAgreementShareToStop)) estimate.advice = Advice::stop;
    } else if (chance_not_beyond(posterior, -1) <= bound && enough_agree(-1)) {
      estimate.verdict = Verdict::faster;
      if (enough_agree(-1, kAgreementShareToStop, warmup_vote)) estimate.advice = Advice::stop;
    } else if (pairs > 1 && estimate.p_slower + estimate.p_faster <= risk()) {
      estimate.verdict = Verdict::same;
      if (pairs >= kFewestToRelease && estimate.p_slower <= kReleaseShare * risk()) {
        estimate.advice = Advice::stop;
      }
    } else {
      // The first generation gives way early, so that the second one's pairs count towards `bound`.
      const bool suspect = not_slower <= kConfirmShare * risk() && pairs >= kFewestToConfirm &&
                           (without.size() == 1 || slower);
      if (suspect && !slower_without(observations.back().generation)) {
        estimate.advice = Advice::confirm;
      } else if (futile(posterior, estimate)) {
        estimate.advice = Advice::stop;
        // No forecast: a larger budget would be left unspent too.
        return;
      }
      if (policy.forecasts) estimate.pairs_to_settle = forecast(posterior, estimate.pair_noise);
    }
  }
};

Evidence::Evidence(const Policy& policy) : state_(std::make_unique<State>()) {
  const bool valid = policy.noise_band >= 0 && std::isfinite(policy.noise_band) &&
                     policy.confidence > 0 && policy.confidence < 1 && policy.cells >= 1;
  if (!valid) {
    throw std::invalid_argument(
        "a policy needs a noise band of 0 or more, a confidence between 0 and 1, and a cell");
  }
  state_->policy = policy;
  state_->edge = std::log1p(policy.noise_band);
}

Evidence::Evidence(Evidence&&) noexcept = default;
Evidence& Evidence::operator=(Evidence&&) noexcept = default;
Evidence::~Evidence() = default;

void Evidence::add(const Pair& pair) {
  const Observation observation = reduce(pair);
  state_->observations.push_back(observation);
  state_->base_means.push_back(observation.base_mean_ns);
  state_->model.add(observation);
  state_->without.try_emplace(pair.generation);
}

void Evidence::add_warmup_vote(double base_ns, double head_ns) {
  state_->warmup_vote = reduce({.rounds = {{{base_ns}, {head_ns}}}}).typical_ratio;
}

Estimate Evidence::estimate() const {
  State& state = *state_;
  if (state.observations.empty()) throw std::logic_error("an estimate needs at least one pair");
  const Posterior posterior = state.model.posterior();
  const double centre = posterior.quantile(0.5);

  // Sampling tends to stop on a lucky streak, so an honest interval is wider than its mass.
  const double tail = state.risk() / 8;

  Estimate estimate;
  estimate.speedup = std::exp(-centre);
  estimate.speedup_low = std::exp(-posterior.quantile(1 - tail));
  estimate.speedup_high = std::exp(-posterior.quantile(tail));
  estimate.base_ns = median(state.base_means);
  estimate.head_ns = estimate.base_ns / estimate.speedup;
  estimate.p_faster = posterior.mass_below(-state.edge);
  estimate.p_slower = 1 - posterior.mass_below(state.edge);
  estimate.pair_noise = posterior.standard_error() * std::sqrt(state.model.pairs());
  // The estimate lies where typical calls alone could not have put it.
  const double rank = posterior.typical.mass_below(centre);
  estimate.tail_matters = std::min(rank, 1 - rank) < 0.01;
  state.decide(posterior, estimate);
  // A verdict has ruled out the band by a stricter test than the interval's.
  if (estimate.verdict == Verdict::slower) {
    estimate.speedup_high = std::min(estimate.speedup_high, 1 / (1 + state.policy.noise_band));
  } else if (estimate.verdict == Verdict::faster) {
    estimate.speedup_low = std::max(estimate.speedup_low, 1 + state.policy.noise_band);
  }
  return estimate;
}

}  // namespace kg::stats
