#include "gate/run/timed_cell.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/support/format.hpp"

namespace kg::run {
namespace {

using harness::Check;
using harness::Side;

report::Speed speed_of(stats::Verdict verdict) {
  switch (verdict) {
    case stats::Verdict::faster:
      return report::Speed::faster;
    case stats::Verdict::same:
      return report::Speed::same;
    case stats::Verdict::slower:
      return report::Speed::slower;
    case stats::Verdict::undecided:
      break;
  }
  return report::Speed::undecided;
}

void note_once(report::Cell& cell, const std::string& text) {
  if (std::ranges::count(cell.notes, text) == 0) cell.notes.push_back(text);
}

}  // namespace

void note_fall_back(report::Cell& cell, Side side) {
  note_once(cell, fmt::format("{} fell back to eager: its times are not a compiled kernel's",
                              name_of(side)));
}

TimedCell::TimedCell(harness::KernelCase& subject, harness::Runtime runtime,
                     const harness::Sizes& sizes, const stats::Policy& policy, Ledger& ledger,
                     report::Cell& cell)
    : subject_(subject),
      sampler_(subject, runtime, sizes, !ledger.differs_on_purpose()),
      policy_(policy),
      evidence_(policy),
      ledger_(ledger),
      cell_(cell) {}

template <typename Step>
void TimedCell::guarded(Step step) {
  const std::string label = report::label_of(cell_);
  ledger_.set_timing(true);
  broken_ = true;
  try {
    step();
    broken_ = false;
  } catch (const harness::Failure& failure) {
    ledger_.record({.check = Check::fresh_inputs, .failure = failure}, label);
  } catch (const harness::Fault& fault) {
    ledger_.blame(fault, Check::smoke, label);
  }
  ledger_.set_timing(false);
}

void TimedCell::prepare() {
  guarded([&] {
    sampler_.prepare();
    if (!confirming_ || std::exchange(has_looked_longer_, true) || !sampler_.finds_longer_warmup())
      return;
    evidence_ = stats::Evidence(policy_);
    estimate_ = {};
    timing_.pairs.clear();
    tally_ = {};
    sampler_.prepare();
  });
}

void TimedCell::sample(int generation, Conditions& conditions) {
  const harness::Stopwatch clock;
  guarded([&] {
    const harness::PairSample sample = sampler_.sample();
    add(sample, generation);
    conditions.running += sample.running;
    conditions.waiting += sample.waiting;
    conditions.rounds += static_cast<int>(sample.rounds.size());
    conditions.throttled_rounds += sample.throttled_rounds;
  });
  // A CUDA context takes a second to make, so there one pair goes on to serve the next cell.
  if (workers().settings().device == harness::Device::cpu) workers().retire_pair();
  timing_.seconds += clock.seconds();
}

void TimedCell::add(const harness::PairSample& sample, int generation) {
  stats::Pair pair{.generation = generation};
  report::PairSamples& raw = timing_.pairs.emplace_back();
  raw.generation = generation;
  raw.calls_per_block = sampler_.schedule().calls_per_block;
  for (const auto& [base, head] : sample.rounds) {
    pair.rounds.push_back({base.ns, head.ns});
    raw.base_ns.insert(raw.base_ns.end(), base.ns.begin(), base.ns.end());
    raw.head_ns.insert(raw.head_ns.end(), head.ns.begin(), head.ns.end());
  }
  tally_.calls += static_cast<int>(raw.base_ns.size());
  for (const Side side : harness::kSides) {
    tally_.host_ns[side] += sample.host_ns[side];
    tally_.charged_pairs[side] += sample.charged_ns[side] > 0 ? 1 : 0;
    if (sample.recompiled[side]) {
      note_once(cell_, fmt::format("{} recompiled while it was timed, and that time counts",
                                   name_of(side)));
    }
    if (sample.fell_back[side]) note_fall_back(cell_, side);
  }
  if (pairs() == 1) evidence_.add_glimpse(sampler_.watched_ns().base, sampler_.watched_ns().head);
  evidence_.add(pair);
  estimate_ = evidence_.estimate();
  confirming_ = confirming_ || estimate_.advice == stats::Advice::confirm;
}

bool TimedCell::awaits_generation_after(int generation) const {
  return estimate_.advice == stats::Advice::confirm &&
         timing_.pairs.back().generation == generation;
}

std::optional<double> TimedCell::seconds_to_settle() const {
  if (!estimate_.pairs_to_settle || pairs() == 0) return std::nullopt;
  return *estimate_.pairs_to_settle * timing_.seconds / pairs();
}

void TimedCell::conclude_on_honesty() {
  const std::string label = report::label_of(cell_);
  ledger_.record(
      {Check::fresh_inputs, "every timed call had new values", sampler_.calls_compared()}, label);
  for (const Side side : harness::kSides) {
    if (tally_.charged_pairs[side] * 2 > pairs() && pairs() > 2) {
      cell_.notes.push_back(fmt::format(
          "by the gate's clock {} spent time that its own timer missed, and that time counts",
          name_of(side)));
    }
  }
  if (estimate_.tail_matters) {
    cell_.notes.emplace_back(
        "occasional slow calls move this result; the typical call differs less");
  }
}

void TimedCell::conclude(bool fail_on_undecided) {
  if (broken_ || pairs() == 0) {
    cell_.notes.emplace_back(broken_ ? "its timing broke off" : "not timed, since a check failed");
    return;
  }
  conclude_on_honesty();
  cell_.verdict = speed_of(estimate_.verdict);
  timing_.base_ns = estimate_.base_ns;
  timing_.head_ns = estimate_.head_ns;
  timing_.speedup = estimate_.speedup;
  timing_.speedup_low = estimate_.speedup_low;
  timing_.speedup_high = estimate_.speedup_high;
  timing_.p_faster = estimate_.p_faster;
  timing_.p_slower = estimate_.p_slower;
  timing_.pair_noise = estimate_.pair_noise;
  timing_.kernel_seconds = (tally_.host_ns.base + tally_.host_ns.head) / 1e9;
  if (cell_.verdict == report::Speed::undecided) timing_.seconds_to_settle = seconds_to_settle();
  if (workers().settings().device != harness::Device::cpu) {
    timing_.base_host_ns = tally_.host_ns.base / tally_.calls;
    timing_.head_host_ns = tally_.host_ns.head / tally_.calls;
  }
  cell_.timing = timing_;

  const std::string label = report::label_of(cell_);
  const std::string range = fmt::format("{} to {}", signed_percent(1 / timing_.speedup_high - 1),
                                        signed_percent(1 / timing_.speedup_low - 1));
  if (cell_.verdict == report::Speed::slower) {
    ledger_.fail(Check::speed, label,
                 fmt::format("head is slower: {} a call against base's {}, {} ({})",
                             duration(timing_.head_ns), duration(timing_.base_ns),
                             signed_percent(1 / timing_.speedup - 1), range));
  } else if (cell_.verdict == report::Speed::undecided && fail_on_undecided) {
    ledger_.fail(Check::speed, label,
                 fmt::format("the speed is undecided (head's time is {} of base's), and the config "
                             "says `on_undecided: fail`",
                             range));
  } else if (cell_.verdict == report::Speed::undecided) {
    ledger_.record({Check::speed, "undecided", 0, 1}, label);
  } else {
    ledger_.record({Check::speed, "no cell is slower", 1}, label);
  }
}

}  // namespace kg::run
