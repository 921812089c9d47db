#include "stats/reduce.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <stdexcept>

#include "stats/order.hpp"

namespace kg::stats {
namespace {

void append(std::vector<double>& all, const std::vector<double>& times) {
  for (const double ns : times) {
    if (!std::isfinite(ns) || ns < 0)
      throw std::invalid_argument("a call's time is not a duration");
    // A coarse clock can read zero. A suite's time for one iteration can be a fraction.
    all.push_back(ns > 0 ? ns : 1.0);
  }
}

double mean(std::span<const double> values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double mean_of_faster_half(std::vector<double> times) {
  std::sort(times.begin(), times.end());
  return mean(std::span(times).first((times.size() + 1) / 2));
}

}  // namespace

Observation reduce(const Pair& pair) {
  std::vector<double> base;
  std::vector<double> head;
  for (const Round& round : pair.rounds) {
    if (round.base_ns.size() != round.head_ns.size()) {
      throw std::invalid_argument("a round needs as many calls of head as of base");
    }
    append(base, round.base_ns);
    append(head, round.head_ns);
  }
  if (base.empty()) throw std::invalid_argument("a pair needs at least one timed call");

  std::vector<double> by_call(base.size());
  for (std::size_t i = 0; i < base.size(); ++i) by_call[i] = std::log(head[i] / base[i]);
  // The median of matched calls cancels the machine's drift; the faster half escapes its bursts.
  const double matched = median(std::move(by_call));
  const double undisturbed = std::log(mean_of_faster_half(head) / mean_of_faster_half(base));
  return {.generation = pair.generation,
          .typical_ratio = (matched + undisturbed) / 2,
          .mean_ratio = std::log(mean(head) / mean(base)),
          .base_mean_ns = mean(base)};
}

}  // namespace kg::stats
