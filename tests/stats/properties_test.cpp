#include <doctest/doctest.h>
#include <rapidcheck.h>

#include "tests/stats/pairs.hpp"

using namespace kg::stats;
using namespace kg::stats::testing;

namespace {

int any_below(int low, int high) { return *rc::gen::resize(100, rc::gen::inRange(low, high)); }

/// From no noise to wild noise, around changes from none to a thousandfold.
std::vector<Pair> any_pairs() {
  Noise noise(static_cast<unsigned>(any_below(0, 1 << 30)));
  const double spread = any_below(0, 8) == 0 ? 0 : std::pow(10, any_below(-40, 3) / 10.0);
  const double change = std::exp(std::pow(any_below(-19, 20) / 10.0, 3));
  const auto calls = static_cast<std::size_t>(any_below(1, 9));
  std::vector<Pair> pairs;
  for (int i = any_below(1, 40); i > 0; --i) {
    std::vector<double> head(calls);
    for (double& factor : head) factor = change * noise(noise.uniform() < 0.1 ? 0.5 : spread);
    pairs.push_back(pair_of(head, i % 3));
  }
  return pairs;
}

Estimate estimate_of(const std::vector<Pair>& pairs, const Policy& policy = {}) {
  Evidence evidence(policy);
  for (const Pair& pair : pairs) evidence.add(pair);
  return evidence.estimate();
}

bool near(double a, double b) { return std::abs(a - b) <= 1e-4 * std::max(1.0, std::abs(a)); }

void holds(void (*property)()) {
  CHECK(rc::check([&] { property(); }));
}

}  // namespace

TEST_CASE("an estimate is coherent, and its verdict has the mass that it needs") {
  holds([] {
    const Policy policy{any_below(0, 30) / 100.0, any_below(500, 1000) / 1000.0, any_below(1, 300)};
    const Estimate e = estimate_of(any_pairs(), policy);
    RC_ASSERT(0 < e.speedup_low && e.speedup_low <= e.speedup && e.speedup <= e.speedup_high);
    RC_ASSERT(std::isfinite(e.speedup_high) && std::isfinite(e.pair_noise));
    RC_ASSERT(e.p_faster >= 0 && e.p_slower >= 0 && e.p_faster + e.p_slower <= 1 + 1e-12);
    RC_ASSERT(near(e.base_ns / e.head_ns, e.speedup));
    if (e.verdict == Verdict::slower) RC_ASSERT(e.p_slower >= policy.confidence);
    if (e.verdict == Verdict::faster) RC_ASSERT(e.p_faster >= policy.confidence);
    if (e.verdict == Verdict::slower) RC_ASSERT(e.speedup_high <= 1);
    if (e.verdict == Verdict::faster) RC_ASSERT(e.speedup_low >= 1);
    if (e.verdict == Verdict::same) RC_ASSERT(1 - e.p_faster - e.p_slower >= policy.confidence);
    if (e.pairs_to_settle) RC_ASSERT(e.verdict == Verdict::undecided && *e.pairs_to_settle > 0);
  });
}

TEST_CASE("swapping the sides mirrors the estimate") {
  holds([] {
    std::vector<Pair> pairs = any_pairs();
    const Estimate before = estimate_of(pairs);
    for (Pair& pair : pairs) pair.rounds[0].base_ns.swap(pair.rounds[0].head_ns);
    const Estimate after = estimate_of(pairs);
    RC_ASSERT(near(before.speedup * after.speedup, 1));
    RC_ASSERT(near(before.speedup_low * after.speedup_high, 1));
    RC_ASSERT(near(before.p_slower, after.p_faster));
  });
}

TEST_CASE("a machine that changes speed between pairs changes nothing") {
  holds([] {
    std::vector<Pair> pairs = any_pairs();
    const Estimate before = estimate_of(pairs);
    for (Pair& pair : pairs) {
      const int factor = any_below(1, 1000);
      for (double& ns : pair.rounds[0].base_ns) ns *= factor;
      for (double& ns : pair.rounds[0].head_ns) ns *= factor;
    }
    const Estimate after = estimate_of(pairs);
    RC_ASSERT(near(before.speedup, after.speedup) && near(before.p_slower, after.p_slower));
  });
}

TEST_CASE("looking does not change what is seen") {
  holds([] {
    const std::vector<Pair> pairs = any_pairs();
    Evidence evidence({});
    Estimate last;
    for (const Pair& pair : pairs) {
      evidence.add(pair);
      last = evidence.estimate();
    }
    const Estimate once = estimate_of(pairs);
    RC_ASSERT(last.speedup == once.speedup && last.p_slower == once.p_slower);
    RC_ASSERT(last.verdict == once.verdict && last.advice == once.advice);
  });
}

TEST_CASE("more cells never turn a pass into a failure") {
  holds([] {
    const std::vector<Pair> pairs = any_pairs();
    if (estimate_of(pairs, {.cells = any_below(2, 500)}).verdict == Verdict::slower) {
      RC_ASSERT(estimate_of(pairs).verdict == Verdict::slower);
    }
  });
}
