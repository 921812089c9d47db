#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <sstream>

#include "harness/process/waiting.hpp"
#include "harness/targets/suite/readers.hpp"
#include "harness/targets/suite/suite_tree.hpp"
#include "harness/targets/suite/whole_runs.hpp"

namespace kg::harness {
namespace {

/// Short, so that most repetitions escape the machine's interruptions.
constexpr double kRepetitionSeconds = 0.001;
constexpr double kSecondsOfRepetitions = 0.03;
constexpr int kMostRepetitions = 9;
/// The first of so many is a warm-up. Only a benchmark that is slower than this gets fewer.
constexpr int kFewestRepetitions = 3;
constexpr double kWarmsItselfSeconds = 0.1;
/// About how often the harness enters a benchmark's set-up while it looks for a count.
constexpr double kEntriesInSurvey = 4;
/// The shorter a run, the closer in time the two sides; but each run has a start to pay for.
constexpr double kWorkPerStart = 4;
/// The filter is one argument, and a regular expression that the harness has to compile.
constexpr std::size_t kLongestFilter = 10'000;

/// Flags hold for a whole run, so only benchmarks with the same work can share one.
struct GoogleWork {
  /// Zero: the harness finds its own.
  std::uint64_t iterations = 0;
  int repetitions = 1;
  bool operator==(const GoogleWork&) const = default;
};

/// What the survey of one tree showed of its program.
struct GoogleProgram {
  /// Whether it can be told how many iterations to run.
  bool takes_count = false;
  /// The survey's length, and the part of it that any run takes, however little it measures.
  double seconds = 0;
  double start_seconds = 0;
};

class GoogleBenchmark final : public Driver {
 public:
  GoogleBenchmark(const SuiteSpec& spec, std::uint64_t seed) : spec_(spec), seed_(seed) {}

  [[nodiscard]] Survey survey(std::shared_ptr<const SuiteTree> tree,
                              const Wanted& wanted) override {
    Survey found{.tree = std::move(tree)};
    GoogleProgram& program = programs_[found.tree->site().tree];
    program.takes_count =
        found.tree->help(spec_.command, {seed_}).find("<integer>x") != std::string::npos;
    if (!program.takes_count) {
      found.notes.emplace_back(
          "Google Benchmark before 1.8 takes no iteration count, so the sides get the same time");
    }

    const Stopwatch clock;
    const std::string listed = list(*found.tree);
    program.start_seconds = clock.seconds();
    std::vector<WholeRuns::Names> parts(1);
    std::size_t length = 0;
    std::size_t count = 0;
    bool wants_all = true;
    std::istringstream lines(listed);
    for (std::string name; std::getline(lines, name); ++count) {
      if (!wanted(name)) {
        wants_all = false;
        continue;
      }
      length += name.size();
      if (length > kLongestFilter) {
        parts.emplace_back();
        length = 0;
      }
      parts.back().push_back(name);
    }
    if (count > kMostBenchmarks && wants_all) refuse_so_many(count);
    if (wants_all) found.readings = measure(found, {}, count, {}, {seed_});
    for (const WholeRuns::Names& part : parts) {
      if (!wants_all && !part.empty())
        found.readings.merge(measure(found, part, part.size(), {}, {seed_}));
    }
    program.seconds = clock.seconds() - program.start_seconds;
    limit_.learn(clock.seconds());
    return found;
  }

  [[nodiscard]] std::unique_ptr<SuitePool> pool(PerSide<const Survey*> sides) const override {
    using Names = WholeRuns::Names;
    const auto run_batch = [this, sides](Side side, const Names& batch,
                                         const Placement& placement) {
      sides[side]->programs.renew();
      return measure(*sides[side], batch, batch.size(), work_for(sides, batch.front()), placement);
    };
    return std::make_unique<WholeRuns>(
        WholeRuns::Harness{std::bind_front(&GoogleBenchmark::batch_for, this, sides), run_batch,
                           sides.base->tree->settings().threads},
        seed_);
  }

 private:
  [[nodiscard]] const GoogleProgram& program_of(const Survey* found) const {
    return programs_.at(found->tree->site().tree);
  }

  [[nodiscard]] std::string list(const SuiteTree& tree) const {
    constexpr std::size_t kLongestListMiB = 16;
    std::string listed;
    const std::vector<std::string> flags{"--benchmark_list_tests=true",
                                         "--benchmark_format=console"};
    tree.run_reading(tree.command(spec_.command, flags, {seed_}), tree.seconds_for(1),
                     [&](std::string_view text) {
                       listed += text;
                       if (listed.size() > kLongestListMiB << 20) {
                         throw Fault(
                             Fault::Kind::raised, tree.site().side,
                             fmt::format("prints over {} MiB when asked to list its benchmarks",
                                         kLongestListMiB));
                       }
                     });
    return listed;
  }

  /// With its set-up, which the harness does not time, and so is known only on average.
  [[nodiscard]] double repetition_seconds(PerSide<const Survey*> sides,
                                          const std::string& name) const {
    double seconds = kRepetitionSeconds;
    for (const Side side : kSides) {
      const Survey& found = *sides[side];
      const GoogleProgram& program = program_of(&found);
      const double entries = kEntriesInSurvey * static_cast<double>(found.readings.size());
      const Reading& reading = found.readings.at(name);
      // What the source says beats the flags.
      const bool own_count = name.find("/iterations:") != name.npos ||
                             (!program.takes_count && name.find("/min_time:") != name.npos);
      const auto iterations = static_cast<double>(own_count ? reading.iterations : 1);
      seconds = std::max({seconds, iterations * reading.ns.front() / 1e9,
                          (program.seconds - program.start_seconds) / entries});
    }
    return seconds;
  }

  [[nodiscard]] GoogleWork work_for(PerSide<const Survey*> sides, const std::string& name) const {
    GoogleWork work;
    if (const double seconds = repetition_seconds(sides, name); seconds < kWarmsItselfSeconds) {
      work.repetitions = std::clamp(static_cast<int>(kSecondsOfRepetitions / seconds),
                                    kFewestRepetitions, kMostRepetitions);
    }
    if (program_of(sides.base).takes_count && program_of(sides.head).takes_count) {
      const auto fitting = [&](const Survey* found) {
        // The harness's own count allows for paused and manual time, but the source may stretch it.
        const Reading& reading = found->readings.at(name);
        return std::min(static_cast<double>(reading.iterations),
                        2e9 * kRepetitionSeconds / reading.ns.front());
      };
      work.iterations = std::bit_floor(static_cast<std::uint64_t>(
          std::max(1.0, std::min(fitting(sides.base), fitting(sides.head)))));
    }
    return work;
  }

  [[nodiscard]] WholeRuns::Names batch_for(PerSide<const Survey*> sides, const std::string& name,
                                           const WholeRuns::Names& waiting) const {
    const GoogleWork work = work_for(sides, name);
    const double enough = kWorkPerStart * std::min(program_of(sides.base).start_seconds,
                                                   program_of(sides.head).start_seconds);
    WholeRuns::Names batch{name};
    double seconds = work.repetitions * repetition_seconds(sides, name);
    std::size_t length = name.size();
    for (const std::string& each : waiting) {
      if (seconds >= enough || length > kLongestFilter) break;
      if (work_for(sides, each) != work) continue;
      batch.push_back(each);
      seconds += work.repetitions * repetition_seconds(sides, each);
      length += each.size();
    }
    return batch;
  }

  /// No `names`: all that the command selects.
  [[nodiscard]] Readings measure(const Survey& found, const WholeRuns::Names& names,
                                 std::size_t benchmarks, const GoogleWork& work,
                                 const Placement& placement) const {
    const SuiteTree& tree = *found.tree;
    const std::filesystem::path file = tree.fresh_file();
    std::vector<std::string> flags;
    if (!names.empty()) flags.push_back("--benchmark_filter=" + google_benchmark_filter(names));
    flags.insert(flags.end(),
                 {work.iterations > 0 ? fmt::format("--benchmark_min_time={}x", work.iterations)
                                      : fmt::format("--benchmark_min_time={}{}", kRepetitionSeconds,
                                                    program_of(&found).takes_count ? "s" : ""),
                  fmt::format("--benchmark_repetitions={}", work.repetitions),
                  "--benchmark_report_aggregates_only=false", "--benchmark_out_format=json",
                  "--benchmark_out=" + file.string()});
    const Completed done = tree.run_well(tree.command(spec_.command, flags, placement),
                                         limit_.seconds(tree, benchmarks));
    const std::string text = contents_of(file);
    try {
      if (text.empty()) {
        throw Unreadable(
            "wrote no results: its filter matches nothing, or its command does not hand the flags "
            "after it to Google Benchmark");
      }
      Readings readings = read_google_benchmark(text);
      for (auto& [name, reading] : readings) {
        if (std::ssize(reading.ns) >= kFewestRepetitions) reading.ns.erase(reading.ns.begin());
      }
      return readings;
    } catch (const Unreadable& reason) {
      throw Fault(Fault::Kind::raised, tree.site().side, reason.what(), done.errors);
    }
  }

  const SuiteSpec& spec_;
  std::uint64_t seed_;
  /// By tree.
  std::map<std::filesystem::path, GoogleProgram> programs_;
  RunLimit limit_;
};

}  // namespace

std::unique_ptr<Driver> google_benchmark_driver(const SuiteSpec& spec, std::uint64_t seed) {
  return std::make_unique<GoogleBenchmark>(spec, seed);
}

}  // namespace kg::harness
