#include <algorithm>
#include <fstream>

#include "harness/process/descriptor.hpp"
#include "harness/process/waiting.hpp"
#include "harness/targets/suite/readers.hpp"
#include "harness/targets/suite/suite_tree.hpp"
#include "harness/targets/suite/whole_runs.hpp"

namespace kg::harness {
namespace {

/// For the formats whose every run holds every benchmark.
class WholeCommand : public Driver {
 public:
  WholeCommand(const SuiteSpec& spec, std::uint64_t seed) : spec_(spec), seed_(seed) {}

  [[nodiscard]] Survey survey(std::shared_ptr<const SuiteTree> tree,
                              const Wanted& /*wanted*/) override {
    Survey found{.tree = std::move(tree)};
    found.notes = get_ready(*found.tree, {seed_});
    const Stopwatch clock;
    found.readings = measure(*found.tree, {seed_});
    limit_.learn(clock.seconds());
    return found;
  }

  [[nodiscard]] std::unique_ptr<SuitePool> pool(PerSide<const Survey*> sides) const override {
    const auto everything = [](const std::string& name, WholeRuns::Names waiting) {
      waiting.insert(waiting.begin(), name);
      return waiting;
    };
    const auto run_all = [this, sides](Side side, const auto& /*batch*/,
                                       const Placement& placement) {
      sides[side]->programs.renew();
      return measure(*sides[side]->tree, placement);
    };
    return std::make_unique<WholeRuns>(
        WholeRuns::Harness{everything, run_all, sides.base->tree->settings().threads}, seed_);
  }

 protected:
  /// Before a tree's first run. Gives notes for the report.
  virtual std::vector<std::string> get_ready(const SuiteTree& /*tree*/,
                                             const Placement& /*placement*/) {
    return {};
  }
  /// One run. Throws Fault.
  [[nodiscard]] virtual Readings measure(const SuiteTree& tree,
                                         const Placement& placement) const = 0;

  [[nodiscard]] const std::string& script() const { return spec_.command; }
  /// How many benchmarks a command holds is not known before it has run.
  [[nodiscard]] double seconds_for_all(const SuiteTree& tree) const {
    return limit_.seconds(tree, kMostBenchmarks);
  }

 private:
  const SuiteSpec& spec_;
  std::uint64_t seed_;
  RunLimit limit_;
};

class WallTime final : public WholeCommand {
 public:
  using WholeCommand::WholeCommand;

 private:
  [[nodiscard]] Readings measure(const SuiteTree& tree, const Placement& placement) const override {
    const Command command = tree.command(script(), {}, placement);
    const Stopwatch clock;
    const Completed done = tree.run_well(command, tree.seconds_for(1));
    return {{"wall_time", {.ns = {clock.seconds() * 1e9}, .printed = done.errors}}};
  }
};

class JsonLines final : public WholeCommand {
 public:
  using WholeCommand::WholeCommand;

 private:
  static Readings read_file(const std::filesystem::path& file) {
    NamedTimes times;
    std::ifstream stream(file, std::ios::binary);
    for (std::string piece(kOutputPieceBytes, '\0');
         stream.read(piece.data(), std::ssize(piece)).gcount() > 0;) {
      times.feed({piece.data(), static_cast<std::size_t>(stream.gcount())});
    }
    return times.finish();
  }

  [[nodiscard]] Readings measure(const SuiteTree& tree, const Placement& placement) const override {
    const std::filesystem::path file = tree.fresh_file();
    Command command = tree.command(script(), {}, placement);
    command.environment["KERNELGATE_RESULTS"] = file;
    NamedTimes printed;
    const std::string log = tree.run_reading(command, seconds_for_all(tree),
                                             [&](std::string_view text) { printed.feed(text); });
    try {
      Readings readings = exists(file) ? read_file(file) : printed.finish();
      const auto is_result = [](const auto& entry) {
        return entry.second.status != Reading::Status::skipped;
      };
      if (std::ranges::any_of(readings, is_result)) return readings;
      throw Unreadable(
          R"(printed no times; print a line such as {"name": "sum", "value": 8.5, "unit": "us"})");
    } catch (const Unreadable& reason) {
      throw Fault(Fault::Kind::raised, tree.site().side, reason.what(), log);
    }
  }
};

class Nvbench final : public WholeCommand {
 public:
  using WholeCommand::WholeCommand;

 private:
  std::vector<std::string> get_ready(const SuiteTree& tree, const Placement& placement) override {
    constexpr const char* kSamples = "30";
    const std::string help = tree.help(script(), placement);
    const auto offers = [&](const char* flag) { return help.find(flag) != std::string::npos; };
    const auto names = [&](const char* flag) { return script().find(flag) != std::string::npos; };
    std::vector<std::string>& flags = flags_[tree.site().tree] = {};
    if (offers("--no-batch")) flags.emplace_back("--no-batch");
    // nvbench refuses a criterion that follows another, or another's parameters.
    if (std::ranges::any_of(std::array{"--stopping-criterion", "--min-time", "--max-noise",
                                       "--max-angle", "--min-r2", "--target-samples"},
                            names)) {
      return {
          "the command says when nvbench stops, so the sides may take different numbers of "
          "samples"};
    }
    flags.insert(flags.end(), {"--min-samples", kSamples});
    if (offers("--target-samples")) {
      flags.insert(flags.end(),
                   {"--stopping-criterion", "sample-count", "--target-samples", kSamples});
      return {};
    }
    if (offers("--stopping-criterion")) {
      flags.insert(flags.end(), {"--stopping-criterion", "stdrel"});
    }
    // Every other reason to go on is met at once.
    flags.insert(flags.end(), {"--min-time", "1e-9", "--max-noise", "1e9"});
    return {};
  }

  [[nodiscard]] Readings measure(const SuiteTree& tree, const Placement& placement) const override {
    const std::filesystem::path file = tree.fresh_file();
    std::vector<std::string> flags = flags_.at(tree.site().tree);
    flags.insert(flags.end(), {"--json", file});
    const Completed done =
        tree.run_well(tree.command(script(), flags, placement), seconds_for_all(tree));
    try {
      if (exists(file)) return read_nvbench(contents_of(file));
      throw Unreadable("wrote no results: its command must hand the flags after it to nvbench");
    } catch (const Unreadable& reason) {
      throw Fault(Fault::Kind::raised, tree.site().side, reason.what(), done.errors);
    }
  }

  /// What each tree's version needs to be told.
  std::map<std::filesystem::path, std::vector<std::string>> flags_;
};

}  // namespace

std::unique_ptr<Driver> nvbench_driver(const SuiteSpec& spec, std::uint64_t seed) {
  return std::make_unique<Nvbench>(spec, seed);
}

std::unique_ptr<Driver> json_driver(const SuiteSpec& spec, std::uint64_t seed) {
  return std::make_unique<JsonLines>(spec, seed);
}

std::unique_ptr<Driver> wall_time_driver(const SuiteSpec& spec, std::uint64_t seed) {
  return std::make_unique<WallTime>(spec, seed);
}

}  // namespace kg::harness
