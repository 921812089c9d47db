#include <fmt/format.h>

#include <algorithm>
#include <memory>

#include "gate/cli/ci.hpp"
#include "gate/cli/commands.hpp"
#include "gate/forge/event.hpp"
#include "gate/report/json.hpp"
#include "gate/support/errors.hpp"

namespace kg::cli {
namespace {

/// Far beyond any real run; it keeps a made-up file from holding a trusted job for long.
constexpr std::size_t kMostEntries = 5000;

report::Report load_untrusted(const std::string& path) {
  report::Report report = report::load(path);
  const std::size_t findings =
      report.failures.size() + report.errors.size() + report.accepted.size();
  if (std::max({report.kernels.size(), report.cells.size(), findings}) > kMostEntries) {
    throw UsageError(
        fmt::format("{} has more than {} kernels, cells or findings; gate and post "
                    "it in parts, each with its own --check-name",
                    path, kMostEntries));
  }
  return report;
}

}  // namespace

void add_post(CLI::App& program) {
  struct Options {
    std::string report;
    PostOptions posting{.post = true};
  };
  const auto options = std::make_shared<Options>();
  CLI::App& command = *program.add_subcommand(
      "post", "Publish a saved report on the CI event's commit and pull request");
  command.add_option("report", options->report, "What `check --json` wrote")
      ->option_text("REPORT.json")
      ->required();
  options->posting.add_settings(command);
  command.footer(
      "The file is treated as untrusted: it has no say in where the report goes.\n"
      "Exit codes: 0 published, whatever its verdict; 2 bad usage or file; 3 not published.");
  set_action(command, [options] {
    options->posting.prepare();
    forge::refuse_unsafe_trigger();
    return options->posting.publish(load_untrusted(options->report)) ? kExitPass : kExitNoVerdict;
  });
}

}  // namespace kg::cli
