/// Replays a suite's recorded noise through the gate's scheduler, with every benchmark in one run.

#include <fmt/format.h>

#include <deque>
#include <fstream>
#include <iterator>
#include <map>
#include <span>
#include <sstream>

#include "bench/replay/recording.hpp"
#include "bench/replay/simulation.hpp"
#include "gate/config/config.hpp"

namespace kg::bench {
namespace {

/// What one benchmark's pair took when it was recorded, the start of both processes included.
constexpr double kSecondsPerSuitePair = 0.04;

std::vector<Recording> read_suite(const std::string& path) {
  std::ifstream file(path);
  std::vector<Recording> benchmarks;
  std::string name;
  std::getline(file, name);
  const auto times_until = [&](char end) {
    std::string field;
    std::getline(file, field, end);
    std::istringstream numbers(field);
    return std::vector<double>(std::istream_iterator<double>(numbers), {});
  };
  while (std::getline(file, name, ',')) {
    if (benchmarks.empty() || benchmarks.back().name != name) benchmarks.push_back({name});
    benchmarks.back().pairs.push_back({.rounds = {{times_until(','), times_until('\n')}}});
  }
  if (benchmarks.empty()) throw std::invalid_argument(path + " holds no recording");
  return benchmarks;
}

struct SharedPool final : harness::PairPool {
  [[nodiscard]] bool pairs_are_cheap() const override { return false; }
  void new_pair() override {}
  void new_generation() override { ++generation; }

  int generation = 0;
  SimulatedClock clock;
};

class ReplayedBenchmark final : public harness::PairSource {
 public:
  ReplayedBenchmark(Playback playback, SharedPool& pool, const stats::Policy& policy)
      : playback_(std::move(playback)), pool_(pool), timed_(*this, policy, 0, cell_, {}) {}

  run::TimedCell& timed() { return timed_; }

  harness::PairPool& pool() override { return pool_; }
  [[nodiscard]] Traits traits() const override { return {.whole_runs = true}; }
  FirstCalls start(harness::Side /*first*/) override { return {}; }
  harness::PerSide<harness::BlockReading> round(int /*calls*/, harness::Side /*first*/) override {
    pool_.clock.advance(kSecondsPerSuitePair);
    const stats::Round& round = playback_.next(pool_.generation).rounds.front();
    harness::PerSide<harness::BlockReading> blocks;
    for (const double ns : round.base_ns) blocks.base.calls.push_back({ns, ns});
    for (const double ns : round.head_ns) blocks.head.calls.push_back({ns, ns});
    return blocks;
  }

 private:
  Playback playback_;
  SharedPool& pool_;
  report::Cell cell_;
  run::TimedCell timed_;
};

struct SuiteTally {
  int false_alarms = 0;
  int found = 0;
  int undecided = 0;
  double seconds = 0;
};

/// `slowed` is the place of the benchmark that takes `slowdown` times as long.
void replay_suite(const std::vector<Recording>& recordings, std::size_t slowed, double slowdown,
                  std::mt19937_64& random, SuiteTally& tally) {
  const auto count = static_cast<int>(recordings.size());
  SharedPool pool;
  Progress silent;
  run::Scheduler scheduler(pool.clock, silent);
  run::Budget budget{.total = config::Config().time_budget.count(), .cells_to_come = count};
  std::deque<ReplayedBenchmark> benchmarks;
  for (const Recording& recording : recordings) {
    const Effect effect{benchmarks.size() == slowed ? slowdown : 1};
    benchmarks.emplace_back(Playback(recording, effect, random), pool,
                            stats::Policy{.cells = count, .forecasts = false});
    scheduler.add(benchmarks.back().timed(), budget);
  }
  scheduler.finish();
  bool false_alarm = false;
  for (std::size_t index = 0; index < benchmarks.size(); ++index) {
    const stats::Verdict verdict = benchmarks[index].timed().estimate().verdict;
    tally.undecided += verdict == stats::Verdict::undecided ? 1 : 0;
    if (verdict != stats::Verdict::slower) continue;
    if (index == slowed && slowdown > 1) {
      ++tally.found;
    } else {
      false_alarm = true;
    }
  }
  tally.false_alarms += false_alarm ? 1 : 0;
  tally.seconds += budget.spent;
}

void replay_all(std::span<char*> arguments) {
  if (arguments.size() != 2) throw std::invalid_argument("usage: bench_suite_replay FILE RUNS");
  const std::vector<Recording> recordings = read_suite(arguments[0]);
  const int runs = std::max(std::stoi(arguments[1]), 1);
  fmt::print("slowdown\truns\tfound\tfalse_alarms\tmean_undecided\tmean_seconds\n");
  for (const int percent : {0, 5}) {
    std::mt19937_64 random(percent);
    SuiteTally tally;
    // Each benchmark is the slowed one in turn.
    for (int run = 0; run < runs; ++run) {
      replay_suite(recordings, run % recordings.size(), 1 + percent / 100.0, random, tally);
    }
    fmt::print("{}%\t{}\t{}\t{}\t{:.1f}\t{:.0f}\n", percent, runs, tally.found, tally.false_alarms,
               1.0 * tally.undecided / runs, tally.seconds / runs);
    std::fflush(stdout);
  }
}

}  // namespace
}  // namespace kg::bench

int main(int argc, char** argv) {
  try {
    kg::bench::replay_all(std::span(argv, static_cast<std::size_t>(argc)).subspan(1));
  } catch (const std::exception& error) {
    std::fputs(error.what(), stderr);
    std::fputs("\n", stderr);
    return 2;
  }
}
