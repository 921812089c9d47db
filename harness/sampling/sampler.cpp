#include "harness/sampling/sampler.hpp"

#include <fmt/ranges.h>

#include <algorithm>
#include <numeric>
#include <tuple>

#include "harness/process/machine.hpp"
#include "harness/process/pinning.hpp"

namespace kg::harness {
namespace {

/// A new kernel is watched for signs of warming up, for this many calls or seconds inside them.
constexpr std::size_t kWatchCalls = 64;
constexpr double kWatchSeconds = 0.35;
constexpr std::size_t kLongWatchCalls = 1000;
constexpr double kLongWatchSeconds = 1.5;
constexpr int kLeastLongWarmup = 5;
/// A warm-up that takes longer is done once, in the workers that the pairs are forked from.
constexpr double kLongWarmupNanoseconds = 100e6;

/// The lower quartile of the later half, which neither warm-up nor a busy moment moves.
double settled_ns(const std::vector<double>& ns) {
  std::vector<double> late(ns.begin() + static_cast<std::ptrdiff_t>(ns.size() / 2), ns.end());
  std::ranges::sort(late);
  return late[late.size() / 4];
}

BlockTimes times_of(const Block& block, bool lead_in) {
  BlockTimes times;
  double host_ns = 0;
  for (const Outcome& call : std::span(block.calls).subspan(lead_in ? 1 : 0)) {
    times.ns.push_back(call.ns);
    host_ns += call.host_ns;
  }
  // The lead-in is taken to cost what the other calls do, so that it can hide nothing either.
  const double calls =
      static_cast<double>(block.calls.size()) / static_cast<double>(times.ns.size());
  times.unexplained_ns = block.outer_ns - host_ns * calls;
  return times;
}

}  // namespace

Sampler::Sampler(KernelCase& subject, Runtime runtime, Sizes sizes, bool compares)
    : subject_(subject),
      runtime_(runtime),
      sizes_(std::move(sizes)),
      compares_(compares),
      random_(derive(subject.seed, fmt::format("timing {} at {}", name_of(runtime), sizes_))) {}

Inputs Sampler::fresh_inputs() {
  return subject_.ordinary_inputs(sizes_, random_.next());
}

PerSide<Block> Sampler::round(int calls, Side first) {
  std::vector<Inputs> inputs;
  inputs.reserve(static_cast<std::size_t>(calls));
  for (int call = 0; call < calls; ++call) inputs.push_back(fresh_inputs());
  const CallOptions options{.reseed_all = subject_.is_random()};
  PerSide<Block> blocks;
  for (const Side side : {first, other(first)}) {
    blocks[side] = runner(side).run(inputs, runtime_, options);
  }
  for (std::size_t call = 0; compares_ && call < inputs.size(); ++call) {
    compare(inputs[call], blocks.base.calls[call], blocks.head.calls[call]);
  }
  return blocks;
}

void Sampler::compare(const Inputs& inputs, const Outcome& bases, const Outcome& heads) {
  ++calls_compared_;
  subject_.judge_timed(inputs, runtime_, bases, heads);
}

Sampler::Times Sampler::warm_up(int calls) {
  // As large as a timed block, so that each page of those is touched here first.
  const int most = schedule_.calls_per_block + (schedule_.lead_in ? 1 : 0);
  Times ns;
  for (; calls > 0; calls -= most) {
    const PerSide<Block> blocks =
        round(std::min(calls, most), random_.coin() ? Side::base : Side::head);
    for (const Side side : kSides) {
      for (const Outcome& call : blocks[side].calls) ns[side].push_back(call.host_ns);
    }
  }
  return ns;
}

Sampler::Settling Sampler::watch(std::size_t calls, double seconds, Times ns) {
  if (ns.base.empty() || ns.head.empty()) {
    subject_.workers.retire_pair();
    ns = warm_up(schedule_.calls_per_block);
  }
  const auto slower_sum = [&](std::size_t count) {
    const auto end = static_cast<std::ptrdiff_t>(count);
    return std::max(std::reduce(ns.base.begin(), ns.base.begin() + end),
                    std::reduce(ns.head.begin(), ns.head.begin() + end));
  };
  for (;;) {
    watched_ns_ = {settled_ns(ns.base), settled_ns(ns.head)};
    schedule_ = schedule_for(std::max(watched_ns_.base, watched_ns_.head), input_bytes_);
    // On a GPU a first call may tune or compile, in every new process.
    if (subject_.workers.settings().device != Device::cpu) {
      schedule_.warmup_calls = std::max(schedule_.warmup_calls, 1);
    }
    const int settling = std::max(calls_to_settle(ns.base), calls_to_settle(ns.head));
    const std::size_t seen = ns.base.size();
    // While times are still falling, it looks for longer.
    const std::size_t stretch = static_cast<std::size_t>(settling) * 3 > seen * 2 ? 8 : 1;
    const bool enough =
        seen >= calls * stretch || slower_sum(seen) > seconds * 1e9 * static_cast<double>(stretch);
    if (enough && (seen > 1 || schedule_.warmup_calls == 0)) {
      const int wanted = subject_.workers.settings().warmup_calls.value_or(settling + settling / 2);
      return {wanted, slower_sum(std::min(static_cast<std::size_t>(wanted), seen))};
    }
    const Times more = warm_up(schedule_.calls_per_block);
    for (const Side side : kSides) {
      ns[side].insert(ns[side].end(), more[side].begin(), more[side].end());
    }
  }
}

void Sampler::calibrate(std::size_t calls, double seconds, const Times& so_far) {
  Settling settling = watch(calls, seconds, so_far);
  // The machine has slow spells too, but not at the start of each new process.
  if (settling.calls > schedule_.warmup_calls && !subject_.workers.settings().warmup_calls) {
    const Settling again = watch(calls, seconds, {});
    if (again.calls < settling.calls) settling = again;
  }
  long_warmup_calls_ = settling.ns > kLongWarmupNanoseconds ? settling.calls : 0;
  if (long_warmup_calls_ == 0) {
    schedule_.warmup_calls = std::max(schedule_.warmup_calls, settling.calls);
  }
  calibrated_ = true;
}

bool Sampler::finds_longer_warmup() {
  if (subject_.workers.settings().warmup_calls || schedule_.warmup_calls == 0) return false;
  const auto known = std::pair(schedule_, long_warmup_calls_);
  const auto total = [&] { return schedule_.warmup_calls + long_warmup_calls_; };
  const int before = total();
  calibrate(kLongWatchCalls, kLongWatchSeconds, {});
  if (total() > 2 * before + kLeastLongWarmup) return true;
  std::tie(schedule_, long_warmup_calls_) = known;
  return false;
}

Sampler::Times Sampler::first_calls() {
  const Side first = random_.coin() ? Side::base : Side::head;
  const Inputs inputs = fresh_inputs();
  input_bytes_ = inputs.bytes();
  subject_.workers.retire_pair();
  Times ns;
  for (const Side side : {first, other(first)}) {
    if (const auto first_ns = runner(side).prepare(inputs, runtime_)) ns[side] = {*first_ns};
  }
  return ns;
}

void Sampler::prepare() {
  const Times ns = first_calls();
  if (!calibrated_) calibrate(kWatchCalls, kWatchSeconds, ns);
  if (long_warmup_calls_ == 0) return;
  subject_.workers.retire_pair();
  warm_up(long_warmup_calls_);
  inherits_warmth_ = true;
  for (const Side side : kSides) {
    inherits_warmth_ = runner(side).fork_from_current(fresh_inputs(), runtime_) && inherits_warmth_;
  }
}

PairSample Sampler::sample() {
  // A random length, so that a kernel's rhythm cannot fall in step with the blocks.
  const int extra = schedule_.lead_in ? static_cast<int>(random_.below(4)) : 0;
  warm_up(schedule_.warmup_calls + extra + (inherits_warmth_ ? 0 : long_warmup_calls_));

  // On a GPU the workers go on to other cells, which may need other threads.
  if (subject_.workers.settings().device == Device::cpu && schedule_.warmup_calls > 0) {
    pin_alike(std::array{runner(Side::base).worker().process().pid(),
                         runner(Side::head).worker().process().pid()});
  }

  const bool takes_turns = subject_.workers.takes_turns();
  const bool watches_compiler = is_compiled(runtime_) && schedule_.warmup_calls > 0 && !takes_turns;
  PerSide<int> graphs{};
  for (const Side side : kSides) {
    if (watches_compiler) graphs[side] = runner(side).inspect().compiler.graphs;
  }
  std::vector<Side> openers;
  for (int index = 0; index < schedule_.rounds; index += 2) {
    openers.push_back(random_.coin() ? Side::base : Side::head);
    openers.push_back(other(openers.back()));
  }
  openers.resize(static_cast<std::size_t>(schedule_.rounds));

  PairSample sample;
  const bool lead_in = schedule_.lead_in || takes_turns;
  for (const Side first : openers) {
    const int calls = schedule_.calls_per_block + (lead_in ? 1 : 0);
    PerSide<Block> blocks = round(calls, first);
    const auto throttled = [&] {
      return std::ranges::any_of(blocks.base.calls, &Outcome::throttled) ||
             std::ranges::any_of(blocks.head.calls, &Outcome::throttled);
    };
    // Up to a cap: a device that is always throttled is measured as it is, with a warning.
    for (; throttled() && sample.throttled_rounds < schedule_.rounds; ++sample.throttled_rounds) {
      blocks = round(calls, first);
    }
    sample.rounds.push_back({times_of(blocks.base, lead_in), times_of(blocks.head, lead_in)});
    for (const Side side : kSides) {
      for (const Outcome& call : std::span(blocks[side].calls).subspan(lead_in ? 1 : 0)) {
        sample.host_ns[side] += call.host_ns;
      }
    }
  }
  if (!takes_turns) charge_hidden_time(sample);

  for (const Side side : kSides) {
    if (watches_compiler) {
      const CompilerStatus compiler = runner(side).inspect().compiler;
      sample.recompiled[side] = compiler.graphs > graphs[side];
      sample.fell_back[side] = compiler.fell_back;
    }
    const Scheduling scheduling =
        takes_turns ? Scheduling{} : scheduling_of(runner(side).worker().process().pid());
    sample.running += scheduling.running;
    sample.waiting += scheduling.waiting;
  }
  return sample;
}

}  // namespace kg::harness
