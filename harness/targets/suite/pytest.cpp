#include <fmt/format.h>

#include <algorithm>
#include <limits>

#include "harness/targets/suite/pytest_session.hpp"
#include "harness/targets/suite/results.hpp"
#include "harness/targets/suite/whole_runs.hpp"
#include "harness/workers/origins.hpp"

namespace kg::harness {
namespace {

constexpr double kPytestBlockNs = 1e6;
constexpr double kPytestNsOfBlocks = 30e6;
constexpr int kFewestPytestBlocks = 2;
constexpr int kMostPytestBlocks = 10;
constexpr double kMostGrowth = 10;

/// A pair is a new pytest for each side. Both run a test as far as its fixture, and then take
/// turns.
class PytestPairs final : public SuitePool {
 public:
  PytestPairs(const SuiteSpec& spec, PerSide<const Survey*> sides, std::uint64_t seed)
      : spec_(spec), sides_(sides), random_(seed) {}

  PerSide<std::vector<double>> time(const std::string& name, Side first) override {
    try {
      if (!sessions_.base) start(first);
      return time_in_turns(name, first);
    } catch (const Fault&) {
      // The other side may be held in the middle of the test.
      sessions_ = {};
      throw;
    }
  }

  void new_pair() override {
    for (const Side side : kSides) {
      try {
        if (sessions_[side]) sessions_[side]->end();
      } catch (const Fault&) {  // NOLINT(bugprone-empty-catch): the survey has judged its ending.
      }
    }
    sessions_ = {};
  }
  void rest() override { new_pair(); }

 private:
  struct Pace {
    std::int64_t calls = 1;
    int blocks = kFewestPytestBlocks;
  };

  void start(Side first) {
    const Placement placement{random_.next(), some_cores(sides_.base->tree->settings().threads)};
    const std::uint64_t seed = random_.next();
    for (const Side side : {first, other(first)}) {
      sides_[side]->programs.renew();
      sessions_[side] =
          std::make_unique<PytestSession>(*sides_[side]->tree, spec_.command, placement, seed);
    }
    for (const Side side : kSides) sessions_[side]->collect();
  }

  template <typename Wanted>
  static Wanted unless_ended(const std::variant<Wanted, Reading>& answer, Side side,
                             const std::string& name) {
    if (const auto* ending = std::get_if<Reading>(&answer)) throw fault_of(side, name, *ending);
    return std::get<Wanted>(answer);
  }

  PerSide<PytestSession::Block> round(const std::string& name, std::int64_t calls, Side first) {
    PerSide<PytestSession::Block> blocks;
    for (const Side side : {first, other(first)}) {
      blocks[side] = unless_ended(sessions_[side]->time(calls), side, name);
    }
    return blocks;
  }

  /// Lengthens the blocks until the slower side fills one.
  Pace find_pace(const std::string& name, Side first) {
    constexpr double kUnknown = std::numeric_limits<double>::infinity();
    PerSide<double> least{kUnknown, kUnknown};
    for (Pace pace;;) {
      const auto blocks = round(name, pace.calls, first);
      for (const Side side : kSides) least[side] = std::min(least[side], blocks[side].cost_ns);
      const double cost = std::max(least.base, least.head);
      const auto calls = static_cast<double>(pace.calls);
      if (2 * calls * cost > kPytestBlockNs) {
        pace.blocks = std::clamp(static_cast<int>(kPytestNsOfBlocks / (calls * cost)),
                                 kFewestPytestBlocks, kMostPytestBlocks);
        return pace;
      }
      pace.calls = static_cast<std::int64_t>(std::min(kPytestBlockNs / cost, kMostGrowth * calls));
    }
  }

  /// Whether base returned one and the same on each of its first calls, and head did too.
  [[nodiscard]] bool repeats_one_result(const std::string& name) const {
    const std::vector<ResultLeaves>& calls = sides_.base->readings.at(name).results;
    const auto is_alike = [&](const ResultLeaves& other) {
      const ResultComparison found =
          compare_results(std::span(calls).first(1), {&other, 1}, sides_.base->tree->settings());
      return found.equal > 0 && found.differences.empty();
    };
    return !calls.empty() && std::ranges::all_of(calls, is_alike) &&
           std::ranges::all_of(sides_.head->readings.at(name).results, is_alike);
  }

  /// In a benchmark's first pair, and in one more if they differ there, which may be by chance.
  void compare_timed_calls(const std::string& name) {
    if (is_settled_.contains(name) && is_settled_[name]) return;
    const bool differed = is_settled_.contains(name);
    is_settled_[name] = true;
    if (!repeats_one_result(name)) return;
    const ResultLeaves base = sessions_.base->last_result();
    const ResultLeaves head = sessions_.head->last_result();
    const auto lines =
        compare_results({&base, 1}, {&head, 1}, sides_.base->tree->settings()).differences;
    if (lines.empty()) return;
    is_settled_[name] = false;
    if (!differed) return;
    throw Fault(Fault::Kind::raised, Side::head,
                fmt::format("gives another result than base in the timed calls of {}: {}", name,
                            lines.begin()->second));
  }

  PerSide<std::vector<double>> time_in_turns(const std::string& name, Side first) {
    std::optional<Pace> allowed;
    for (const Side side : {first, other(first)}) {
      const auto held = unless_ended(sessions_[side]->hold(name), side, name);
      if (held.most_blocks == 0) continue;
      allowed = Pace{allowed ? std::min(allowed->calls, held.calls) : held.calls,
                     std::min(allowed ? allowed->blocks : kMostPytestBlocks, held.most_blocks)};
    }
    if (!allowed && !paces_.contains(name)) paces_[name] = find_pace(name, first);
    const Pace pace = allowed ? *allowed : paces_[name];
    // A function that is slow has had its warm-up in the first call, which the test itself makes.
    if (!allowed && pace.blocks > kFewestPytestBlocks) round(name, pace.calls, other(first));

    PerSide<std::vector<double>> ns;
    for (int block = 0; block < pace.blocks; ++block, first = other(first)) {
      const auto blocks = round(name, pace.calls, first);
      for (const Side side : kSides) ns[side].push_back(blocks[side].call_ns);
    }
    compare_timed_calls(name);
    for (const Side side : kSides) {
      const Reading ending = sessions_[side]->release();
      if (!ending.ran()) throw fault_of(side, name, ending);
    }
    return ns;
  }

  const SuiteSpec& spec_;
  PerSide<const Survey*> sides_;
  Random random_;
  PerSide<std::unique_ptr<PytestSession>> sessions_;
  std::map<std::string, Pace> paces_;
  /// Of each benchmark whose timed calls were compared: whether they need not be again.
  std::map<std::string, bool> is_settled_;
};

class Pytest final : public Driver {
 public:
  Pytest(const SuiteSpec& spec, std::uint64_t seed) : spec_(spec), seed_(seed) {}

  [[nodiscard]] Survey survey(std::shared_ptr<const SuiteTree> tree,
                              const Wanted& wanted) override {
    Survey found{.tree = std::move(tree)};
    PytestSession session(*found.tree, spec_.command, {seed_}, seed_);
    std::map<std::string, std::string> files = session.collect();
    std::erase_if(files, [&](const auto& entry) { return !wanted(entry.first); });
    if (files.size() > kMostBenchmarks) refuse_so_many(files.size());
    for (const auto& [name, file] : files) {
      found.readings[name] = session.try_once(name, spec_.compare_results);
      found.readings[name].file =
          (std::filesystem::path(found.tree->site().location.folder) / file).lexically_normal();
    }
    const Status status = session.end();
    const BuiltTree& site = found.tree->site();
    found.provenance = {.python = status.python,
                        .torch = status.torch,
                        .tree = site.tree,
                        .files = project_files(site, status, {}, found.tree->library())};
    return found;
  }

  [[nodiscard]] std::unique_ptr<SuitePool> pool(PerSide<const Survey*> sides) const override {
    return std::make_unique<PytestPairs>(spec_, sides, seed_);
  }

 private:
  const SuiteSpec& spec_;
  std::uint64_t seed_;
};

}  // namespace

std::unique_ptr<Driver> pytest_driver(const SuiteSpec& spec, std::uint64_t seed) {
  return std::make_unique<Pytest>(spec, seed);
}

}  // namespace kg::harness
