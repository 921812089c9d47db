#include "harness/process/descriptor.hpp"
#include "harness/process/waiting.hpp"
#include "harness/targets/suite/formats.hpp"
#include "harness/targets/suite/suite_tree.hpp"
#include "harness/targets/suite/whole_runs.hpp"

namespace kg::harness {
namespace {

constexpr const char* kNvbenchSamples = "30";
constexpr const char* kFlagsUnheard =
    "wrote no results: its command must hand the flags after it to nvbench";
/// How many benchmarks a command holds is not known before it has run.
constexpr std::size_t kUnknownBenchmarks = 1000;

/// The flags that give a fixed number of samples, of those that `help` offers.
std::vector<std::string> nvbench_flags(const std::string& help) {
  const auto offers = [&](const char* flag) { return help.find(flag) != std::string::npos; };
  std::vector<std::string> flags{"--min-samples", kNvbenchSamples};
  if (offers("--no-batch")) flags.emplace_back("--no-batch");
  if (offers("--target-samples")) {
    flags.insert(flags.end(),
                 {"--stopping-criterion", "sample-count", "--target-samples", kNvbenchSamples});
    return flags;
  }
  if (offers("--stopping-criterion")) flags.insert(flags.end(), {"--stopping-criterion", "stdrel"});
  // Every other reason to go on is met at once.
  flags.insert(flags.end(), {"--min-time", "1e-9", "--max-noise", "1e9"});
  return flags;
}

class WholeCommand final : public Driver {
 public:
  WholeCommand(const SuiteSpec& spec, std::uint64_t seed) : spec_(spec), seed_(seed) {}

  [[nodiscard]] Survey survey(std::shared_ptr<const SuiteTree> tree,
                              const Wanted& /*wanted*/) const override {
    Survey found{.tree = std::move(tree)};
    if (spec_.format == SuiteFormat::nvbench) {
      const Completed help = run(found.tree->command(spec_.command, {"--help"}, {seed_}),
                                 {.timeout_seconds = found.tree->seconds_for(1)});
      found.flags = nvbench_flags(help.output);
    }
    found.readings = measure(found, {seed_});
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
      return measure(*sides[side], placement);
    };
    return std::make_unique<WholeRuns>(
        WholeRuns::Harness{everything, run_all, sides.base->tree->settings().threads}, seed_);
  }

 private:
  [[nodiscard]] Readings measure(const Survey& found, const Placement& placement) const {
    const SuiteTree& tree = *found.tree;
    const bool is_nvbench = spec_.format == SuiteFormat::nvbench;
    const std::filesystem::path file = tree.fresh_file();
    std::vector<std::string> flags = found.flags;
    if (is_nvbench) flags.insert(flags.end(), {"--json", file});
    Command command = tree.command(spec_.command, flags, placement);
    command.environment["KERNELGATE_RESULTS"] = file;
    const Stopwatch clock;
    const Completed done = tree.run_well(
        command, {.timeout_seconds = tree.seconds_for(
                      spec_.format == SuiteFormat::wall_time ? 1 : kUnknownBenchmarks),
                  .as_log = spec_.format != SuiteFormat::json});
    if (spec_.format == SuiteFormat::wall_time) {
      return {{"wall_time", {.ns = {clock.seconds() * 1e9}}}};
    }
    try {
      if (is_nvbench && !exists(file)) throw Unreadable(kFlagsUnheard);
      if (is_nvbench) return read_nvbench(contents_of(file));
      Readings readings = read_named_times(exists(file) ? contents_of(file) : done.output);
      if (!readings.empty()) return readings;
      throw Unreadable(
          R"(printed no times; print a line such as {"name": "sum", "value": 8.5, "unit": "us"})");
    } catch (const Unreadable& reason) {
      throw Fault(Fault::Kind::raised, tree.site().side, reason.what(),
                  MemoryFile(done.output + done.errors).tail());
    }
  }

  const SuiteSpec& spec_;
  std::uint64_t seed_;
};

}  // namespace

std::unique_ptr<Driver> command_driver(const SuiteSpec& spec, std::uint64_t seed) {
  return std::make_unique<WholeCommand>(spec, seed);
}

}  // namespace kg::harness
