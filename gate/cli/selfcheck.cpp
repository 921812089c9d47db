#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <iostream>
#include <memory>

#include "gate/cli/commands.hpp"
#include "gate/cli/run_options.hpp"
#include "gate/git/repository.hpp"
#include "gate/support/files.hpp"
#include "gate/support/format.hpp"
#include "stats/verdict.hpp"

namespace kg::cli {
namespace {

struct SelfcheckOptions {
  std::optional<std::string> revision;
  RunOptions run_options;
};

std::string resolution_of(const report::Cell& cell, const report::Timing& timing, int cells) {
  const stats::Policy policy{cell.noise_band, cell.confidence, cells};
  const auto pairs = static_cast<int>(timing.pairs.size());
  std::string text = plain_text(cell.id) + ":";
  for (const int times : {1, 4}) {
    text +=
        fmt::format("{} {} in {}", times == 1 ? "" : ",",
                    percent(stats::resolvable_slowdown(policy, timing.pair_noise, pairs * times)),
                    wall_time(timing.seconds * times));
  }
  return fmt::format("{} (one pair scatters by {})", text, percent(timing.pair_noise));
}

std::string resolutions(const report::Report& report) {
  std::string lines;
  int alarms = 0;
  for (const report::Cell& cell : report.cells) {
    if (!cell.timing) continue;
    lines += "  " + resolution_of(cell, *cell.timing, static_cast<int>(report.cells.size())) + "\n";
    alarms +=
        cell.verdict == report::Speed::faster || cell.verdict == report::Speed::slower ? 1 : 0;
  }
  if (lines.empty()) return "";
  return fmt::format(
      "\nThe smallest slowdown that this runner finds nine times in ten:\n{}{}\n", lines,
      alarms == 0 ? "No cell told the two builds apart."
                  : "The two builds of one revision differ in speed. Once may be chance. If it "
                    "happens again, the build is not repeatable, or `noise_band` is too narrow "
                    "for this runner.");
}

int selfcheck(const SelfcheckOptions& options) {
  const git::Repository repository = git::Repository::containing(std::filesystem::current_path());
  run::Request request{.repository = repository.root(), .ignore_paths = true};
  request.profiles = run::Request::Profiles::none;
  request.base = request.head =
      options.revision
          ? run::Source::of_commit(*options.revision, repository.commit(*options.revision))
          : run::Source::of_working_tree();
  options.run_options.apply_to(request);
  const report::Report report = run_gate(request);
  const Outputs& outputs = options.run_options.outputs;
  const int exit_code = outputs.write(report);
  const bool stdout_taken =
      std::ranges::any_of(std::array{outputs.json, outputs.html, outputs.markdown, outputs.junit},
                          [](const auto& file) { return file && is_standard_output(*file); });
  (stdout_taken ? std::cerr : std::cout) << resolutions(report);
  return exit_code;
}

}  // namespace

void add_selfcheck(CLI::App& program) {
  CLI::App& command = *program.add_subcommand(
      "selfcheck", "Gate a revision against itself, and say what this runner can resolve");
  const auto options = std::make_shared<SelfcheckOptions>();
  command.add_option("--head", options->revision, "The revision (default: the working tree)")
      ->option_text("REV");
  options->run_options.add_options(command);
  set_action(command, [options] { return selfcheck(*options); });
}

}  // namespace kg::cli
