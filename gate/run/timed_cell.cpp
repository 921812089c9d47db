#include "gate/run/timed_cell.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "gate/support/format.hpp"

namespace kg::run {
namespace {

using harness::Side;

/// A cell is suspect once a slowdown is this likely, and cleared once it is less likely than that.
constexpr double kSuspectFrom = 0.8;
constexpr double kClearedBelow = 0.5;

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

TimedCell::TimedCell(harness::PairSource& source, const stats::Policy& policy, std::uint64_t seed,
                     report::Cell& cell, Alarms alarms, double life_seconds)
    : source_(source),
      sampler_(source, seed, life_seconds),
      policy_(policy),
      evidence_(policy),
      latency_(policy),
      cell_(cell),
      alarms_(std::move(alarms)) {}

template <typename Step>
void TimedCell::guarded(Step step) {
  broken_ = true;
  try {
    step();
    broken_ = false;
  } catch (const harness::Failure& failure) {
    alarms_.wrong_result(failure);
  } catch (const harness::Fault& fault) {
    alarms_.fault(fault);
  } catch (const std::exception& error) {
    alarms_.fault({harness::Fault::Kind::unexpected, Side::head, error.what()});
  }
}

void TimedCell::prepare() {
  guarded([&] {
    sampler_.prepare();
    if (!confirming_ || std::exchange(has_looked_longer_, true) || !sampler_.finds_longer_warmup())
      return;
    evidence_ = stats::Evidence(policy_);
    latency_ = Latency(policy_);
    estimate_ = {};
    timing_.pairs.clear();
    tally_ = {};
    confirming_ = false;
    sampler_.prepare();
  });
}

void TimedCell::sample(int generation, Conditions& conditions) {
  guarded([&] {
    const harness::PairSample sample = sampler_.sample();
    add(sample, generation);
    for (Conditions* each : {&conditions, &own_conditions_}) {
      each->running += sample.incidents.running;
      each->waiting += sample.incidents.waiting;
    }
    conditions.rounds += static_cast<int>(sample.rounds.size());
    conditions.throttled_rounds += sample.throttled_rounds;
  });
}

void TimedCell::add(const harness::PairSample& sample, int generation) {
  stats::Pair pair{.generation = generation};
  add_seconds(sample.watched_seconds);
  report::PairSamples& raw = timing_.pairs.emplace_back();
  raw.generation = generation;
  raw.calls_per_block = static_cast<int>(sample.rounds.front().base.ns.size());
  for (const auto& [base, head] : sample.rounds) {
    pair.rounds.push_back({base.ns, head.ns});
    raw.base_ns.insert(raw.base_ns.end(), base.ns.begin(), base.ns.end());
    raw.head_ns.insert(raw.head_ns.end(), head.ns.begin(), head.ns.end());
  }
  for (const Side side : harness::kSides) {
    tally_.host_ns[side] += sample.host_ns[side];
    tally_.charged_pairs[side] += sample.charged_ns[side] > 0 ? 1 : 0;
    if (sample.incidents.recompiled[side]) {
      note_once(cell_, fmt::format("{} recompiled while it was timed, and that time counts",
                                   name_of(side)));
    }
    if (sample.incidents.fell_back[side]) note_once(cell_, harness::fall_back_note(side));
  }
  evidence_.add(pair);
  estimate_ = evidence_.estimate();
  if (source_.traits().on_device) estimate_ = latency_.add(sample, generation, estimate_);
  confirming_ = estimate_.advice == stats::Advice::confirm ||
                estimate_.p_slower >= (confirming_ ? kClearedBelow : kSuspectFrom);
}

bool TimedCell::awaits_generation_after(int generation) const {
  return estimate_.advice == stats::Advice::confirm &&
         timing_.pairs.back().generation == generation;
}

std::optional<double> TimedCell::seconds_to_settle() const {
  if (!estimate_.pairs_to_settle || pairs() == 0) return std::nullopt;
  return *estimate_.pairs_to_settle * timing_.seconds / pairs();
}

void TimedCell::note_what_counts() {
  for (const Side side : harness::kSides) {
    if (tally_.charged_pairs[side] * 2 > pairs() && pairs() > 2) {
      cell_.notes.push_back(fmt::format(
          "by the gate's clock {} spent time that its own timer missed, and that time counts",
          name_of(side)));
    }
  }
  if (source_.traits().takes_turns) {
    cell_.notes.emplace_back(
        "the GPU had no room for both sides, so they took turns, which is slow");
  }
  if (const harness::Ageing& ageing = sampler_.ageing(); ageing.matters) {
    const Side side = ageing.drag.head > ageing.drag.base ? Side::head : Side::base;
    cell_.notes.push_back(fmt::format(
        "{} stalls or slows as its process ages, to a mean of {} its first calls, so each time is "
        "the mean of {} calls in one process",
        name_of(side), ratio(ageing.drag[side]), ageing.calls));
  } else if (estimate_.tail_matters) {
    cell_.notes.emplace_back(
        "occasional slow calls move this result; the typical call differs less");
  }
}

void TimedCell::write_into_cell() {
  if (broken_) cell_.notes.emplace_back("its timing broke off");
  if (broken_ || pairs() == 0) return;
  note_what_counts();
  cell_.verdict = speed_of(estimate_.verdict);
  timing_.base_ns = estimate_.base_ns;
  timing_.head_ns = estimate_.head_ns;
  timing_.speedup = estimate_.speedup;
  timing_.speedup_low = estimate_.speedup_low;
  timing_.speedup_high = estimate_.speedup_high;
  timing_.p_faster = estimate_.p_faster;
  timing_.p_slower = estimate_.p_slower;
  timing_.watched_calls = sampler_.longest_life();
  timing_.pair_noise = estimate_.pair_noise;
  timing_.kernel_seconds = (tally_.host_ns.base + tally_.host_ns.head) / 1e9;
  if (cell_.verdict == report::Speed::undecided) timing_.seconds_to_settle = seconds_to_settle();
  if (source_.traits().on_device) latency_.describe(timing_);
  cell_.timing = timing_;
}

}  // namespace kg::run
