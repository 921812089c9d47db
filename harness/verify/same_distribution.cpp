#include "harness/verify/same_distribution.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "harness/tensors/chunks.hpp"
#include "harness/tensors/summary.hpp"

namespace kg::harness {
namespace {

/// With fewer, even samples that do not overlap could be chance.
constexpr std::int64_t kLeastCalls = 16;
constexpr std::int64_t kMostCalls = 512;
constexpr std::int64_t kWantedValues = 1 << 16;
/// A fair coin gives such a run about once in 5e11 throws.
constexpr int kLongestStreak = 40;

constexpr std::array kSummaryNames{"mean",
                                   "size",
                                   "likeness to the reference's",
                                   "distance from the reference's",
                                   "change from call to call",
                                   "share of the reference's usual values",
                                   "share of infinities and NaNs"};
/// The summaries before these are in the result's own units.
constexpr std::size_t kShares = 2;
using Summaries = std::array<double, kSummaryNames.size()>;

/// `pilots` are other results of the reference's, and `previous` another of the same side's.
Summaries summaries_of(const Tensor& result, const std::vector<Tensor>& pilots,
                       const Tensor& previous, double tolerance) {
  const std::array tensors{as_real(result), as_real(previous)};
  std::array<Chunk<double>, 3> chunks;
  Summaries sums{};
  const auto add = [&](std::size_t summary, double term) {
    if (std::isfinite(term)) sums[summary] += term;
  };
  const double weight = 1 / static_cast<double>(pilots.size());
  for_each_chunk(0, tensors[0].size(), [&](std::int64_t start, std::size_t count) {
    const auto values = chunks[0].read(tensors[0], start, count);
    const auto before = chunks[1].read(tensors[1], start, count);
    for (std::size_t at = 0; at < count; ++at) {
      add(0, values[at]);
      add(1, std::abs(values[at]));
      add(4, std::abs(values[at] - before[at]));
      add(6, std::isfinite(values[at]) ? 0 : 1);
    }
    for (const Tensor& pilot : pilots) {
      const auto usual = chunks[2].read(pilot, start, count);
      for (std::size_t at = 0; at < count; ++at) {
        const double distance = std::abs(values[at] - usual[at]);
        add(2, weight * (usual[at] < 0 ? -values[at] : values[at]));
        add(3, weight * distance);
        add(5, distance <= tolerance ? weight : 0);
      }
    }
  });
  for (double& sum : sums) sum /= static_cast<double>(std::max<std::int64_t>(tensors[0].size(), 1));
  return sums;
}

std::vector<ResultPair> random_pairs(const Judge& judge, std::vector<ResultPair> pairs) {
  std::erase_if(
      pairs, [&](const ResultPair& pair) { return !judge.traits.of(pair.expected.name()).random; });
  return pairs;
}

/// What roundings alone may move a summary by.
double margin_of(const ResultPair& pair, double magnitude) {
  return std::max(pair.bounds.tolerance.rms * magnitude,
                  kSpreadMultiple * pair.bounds.least_spread);
}

double mean_of(const std::vector<double>& values) {
  return std::reduce(values.begin(), values.end()) / static_cast<double>(values.size());
}

}  // namespace

bool samples_differ(std::vector<double> left, std::vector<double> right, double margin) {
  std::ranges::sort(left);
  std::ranges::sort(right);
  std::ptrdiff_t gap = 0;
  for (const auto& [low, high] : {std::pair{&left, &right}, {&right, &left}}) {
    for (std::ptrdiff_t below = 0; const double value : *low) {
      gap = std::max(gap,
                     ++below - (std::ranges::upper_bound(*high, value + margin) - high->begin()));
    }
  }
  // P(gap >= k) is at most 2 C(2n, n - k) / C(2n, n).
  const auto n = static_cast<double>(left.size());
  const auto k = static_cast<double>(gap);
  return 2 * std::exp(2 * std::lgamma(n + 1) - std::lgamma(n - k + 1) - std::lgamma(n + k + 1)) <=
         kFalseDifferenceRate;
}

bool draws_alike(const Judge& judge, const Sides& sides, Inputs inputs) {
  for (std::int64_t call = 0; call < kLeastCalls; ++call) {
    ++inputs.seed;
    const Outcome expected = sides.reference.call(inputs).kept();
    if (!judge.close(inputs, expected, sides.head.call(inputs))) return false;
  }
  return true;
}

Ruling same_distribution(const Judge& judge, const Sides& sides, Inputs inputs, bool thorough) {
  std::optional<Ruling> objection;
  std::size_t count = 0;
  const auto draw = [&] {
    ++inputs.seed;
    const Outcome expected = sides.reference.call(inputs).kept();
    ++inputs.seed;
    auto matched = judge.paired(inputs, expected, sides.head.call(inputs).kept());
    auto* pairs = std::get_if<std::vector<ResultPair>>(&matched);
    if (pairs == nullptr) objection = std::get<Ruling>(matched);
    return pairs != nullptr ? random_pairs(judge, std::move(*pairs)) : std::vector<ResultPair>{};
  };
  const std::vector<ResultPair> pilots = draw();
  std::int64_t calls = kLeastCalls;
  for (const ResultPair& pilot : pilots) {
    const std::int64_t wanted =
        kWantedValues / std::max<std::int64_t>(pilot.expected.tensor->size(), 1);
    if (thorough) calls = std::clamp(wanted, calls, kMostCalls);
  }
  const auto fits = [&](const std::vector<ResultPair>& pairs) {
    return std::ranges::equal(pairs, pilots, [](const ResultPair& one, const ResultPair& two) {
      return describe(*one.expected.tensor) == describe(*two.expected.tensor);
    });
  };
  std::vector<std::array<PerSide<std::vector<double>>, kSummaryNames.size()>> samples(
      pilots.size());
  std::vector<double> equal_within;
  for (const ResultPair& pilot : pilots) {
    equal_within.push_back(pilot.bounds.tolerance.worst *
                           summarise(*pilot.expected.tensor, pilot.bounds.filler).rms());
  }
  std::vector<std::vector<Tensor>> usual(pilots.size());
  // A small result needs many calls to show which values are its usual ones.
  for (std::int64_t more = (calls - kLeastCalls) / 2; more >= 0 && !objection; --more) {
    const std::vector<ResultPair> pairs = more == 0 ? pilots : draw();
    for (std::size_t index = 0; fits(pairs) && index < pairs.size(); ++index) {
      const Tensor& result = *pairs[index].expected.tensor;
      if (more * result.size() < kWantedValues) usual[index].push_back(as_real(result));
    }
  }
  // Two calls make one sample, so that no two samples share a call.
  for (; !objection && count < static_cast<std::size_t>(calls); ++count) {
    const std::vector<ResultPair> first = draw();
    const std::vector<ResultPair> second = draw();
    if (objection) break;
    if (!fits(first) || !fits(second))
      return {.message = "the shapes of the reference's results are random"};
    for (std::size_t index = 0; index < pilots.size(); ++index) {
      const auto summaries = [&](Output ResultPair::* side) {
        const Tensor& one = *(first[index].*side).tensor;
        const Tensor& two = *(second[index].*side).tensor;
        Summaries both = summaries_of(one, usual[index], two, equal_within[index]);
        std::ranges::transform(both, summaries_of(two, usual[index], one, equal_within[index]),
                               both.begin(),
                               [](double left, double right) { return (left + right) / 2; });
        return both;
      };
      const Summaries theirs = summaries(&ResultPair::expected);
      const Summaries ours = summaries(&ResultPair::actual);
      for (std::size_t each = 0; each < ours.size(); ++each) {
        samples[index][each].base.push_back(theirs[each]);
        samples[index][each].head.push_back(ours[each]);
      }
    }
  }
  if (objection) return *objection;
  for (std::size_t index = 0; index < pilots.size(); ++index) {
    const ResultPair& pilot = pilots[index];
    const Summary summary = summarise(*pilot.expected.tensor, pilot.bounds.filler);
    if (summary.not_finite > 0 && !judge.traits.of(pilot.expected.name()).not_finite) {
      return {.message = "the reference's own result is not finite there"};
    }
    for (std::size_t each = 0; each < kSummaryNames.size(); ++each) {
      const auto& [theirs, ours] = samples[index][each];
      const bool is_share = each + kShares >= kSummaryNames.size();
      if (!samples_differ(theirs, ours,
                          is_share ? mean_of(theirs) / 20 : margin_of(pilot, summary.rms())))
        continue;
      return {Ruling::Kind::wrong,
              "draws " + pilot.expected.name() + " from another distribution than the reference",
              {fmt::format("over {} calls its {} is about {:.4g}, and should be about {:.4g}",
                           2 * count, kSummaryNames.at(each), mean_of(ours), mean_of(theirs))}};
    }
  }
  return {Ruling::Kind::agrees};
}

Ruling RandomResultWatch::add(const Judge& judge, const Inputs& inputs, const Outcome& expected,
                              const Outcome& actual) {
  auto matched = judge.paired(inputs, expected, actual);
  if (auto* objection = std::get_if<Ruling>(&matched)) return *objection;
  for (const ResultPair& pair : random_pairs(judge, std::get<std::vector<ResultPair>>(matched))) {
    const double theirs = summarise(*pair.expected.tensor).rms();
    const double excess = summarise(*pair.actual.tensor).rms() - theirs;
    const int step = std::abs(excess) <= margin_of(pair, theirs) ? 0 : (excess > 0 ? 1 : -1);
    int& streak = streaks_[pair.expected.name()];
    streak = streak * step > 0 ? streak + step : step;
    if (std::abs(streak) < kLongestStreak) continue;
    return {Ruling::Kind::wrong,
            "draws " + pair.expected.name() + " from another distribution than the reference",
            {fmt::format("it was the {} in {} calls in a row", step > 0 ? "larger" : "smaller",
                         kLongestStreak)}};
  }
  return {.message = "one call says little about a random result"};
}

}  // namespace kg::harness
