
#include <iostream>
#include <memory>

#include "gate/cli/ci.hpp"
#include "gate/cli/commands.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/outputs.hpp"
#include "gate/cli/run_options.hpp"
#include "gate/cli/selection_options.hpp"
#include "gate/cli/store_options.hpp"
#include "gate/forge/remote.hpp"
#include "gate/forge/step.hpp"
#include "gate/history/views.hpp"
#include "gate/report/json.hpp"
#include "gate/support/errors.hpp"
#include "gate/workflows/sync.hpp"

namespace kg::cli {
namespace {

struct SyncOptions {
  RevisionOptions revisions;
  SelectionOptions selection;
  StoreOptions store;
  Outputs outputs;
  PostOptions step;
  std::optional<std::string> pin;
  std::optional<std::string> pull_request;
  std::optional<std::uint64_t> seed;
  bool all = false;
};

int nothing_to_measure() {
  const std::string summary = "No kernel changed, so nothing was measured.";
  std::cerr << summary << '\n';
  forge::write_step_outputs({{"verdict", "pass"}, {"exit-code", "0"}, {"summary", summary}});
  return kExitPass;
}

int run_sync(const SyncOptions& options) {
  options.outputs.prepare();
  options.step.prepare();
  const auto repository = git::Repository::containing(std::filesystem::current_path());
  const forge::Site site = forge::site_from(harness::current_environment());
  const forge::Remote remote(repository, site);
  run::Request request{.seed = options.seed,
                       .ignore_paths = options.all,
                       .profiles = run::Request::Profiles::all_cells};
  options.selection.apply_to(request);
  RevisionOptions revisions = options.revisions;
  revisions.named = forge::sides_of_merge(revisions.named, repository, remote);
  if (!revisions.resolve(request)) return kExitPass;
  std::optional<history::Figures> given;
  if (options.pull_request) given = history::figures_of(report::load(*options.pull_request));

  const workflows::SyncSteps steps{
      .check = run_gate,
      .pull_request_figures =
          [&](const report::Report& step) {
            return given ? *given
                         : workflows::posted_figures(site, step, options.step.check_name, say);
          },
      .say = say};
  const auto synced =
      workflows::sync(request, options.pin, remote, options.store.open(repository), steps);
  if (!synced) return nothing_to_measure();
  options.step.publish(synced->report);
  const int exit_code = options.outputs.write(synced->report);
  return exit_code == kExitPass && !synced->saved ? kExitNoVerdict : exit_code;
}

}  // namespace

void add_sync(CLI::App& program) {
  const auto options = std::make_shared<SyncOptions>();
  CLI::App& command = *program.add_subcommand(
      "sync", "After a merge: re-measure the kernels that changed, and record it in git");
  RevisionOptions& revisions = options->revisions;
  command
      .add_option(
          "--base", revisions.named.base,
          "The version before the merge. Default: from the CI event, else head's first parent")
      ->option_text("REV");
  command
      .add_option("--head", revisions.named.head,
                  "The merge. Default: from the CI event, else HEAD")
      ->option_text("REV");
  command.add_flag("--all", options->all, "Measure every kernel, changed or not");
  command.add_option("--pin", options->pin, "Look for creep against this commit, from now on")
      ->option_text("REV");
  command
      .add_option("--pull-request", options->pull_request,
                  "Show this report's figures beside the new ones. Default: those in the pull "
                  "request's comment")
      ->option_text("REPORT.json");
  command
      .add_option("--check-name", options->step.check_name,
                  "The check whose comment that is (default: kernelgate)")
      ->option_text("NAME");
  command.add_option("--accept", revisions.accepts, "As for `check`")
      ->option_text("KERNEL:CHECK[:PART]");
  command.add_option("--seed", options->seed, "As for `check`")->option_text("N");
  options->selection.add_options(command);
  options->store.add_options(command);
  options->outputs.add_options(command);
  command.footer(
      "The result is recorded whatever it is. Exit codes are those of `check`, and 3 if it could "
      "not be pushed.");
  set_action(command, [options] { return run_sync(*options); });
}

}  // namespace kg::cli
