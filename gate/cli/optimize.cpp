#include <fmt/format.h>

#include <iostream>
#include <memory>

#include "gate/cli/commands.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/selection_options.hpp"
#include "gate/forge/event.hpp"
#include "gate/forge/step.hpp"
#include "gate/run/check.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "gate/support/format.hpp"
#include "gate/workflows/optimize.hpp"

namespace kg::cli {
namespace {

using namespace optimize;

struct OptimizeOptions {
  workflows::OptimizeJob job;
  ModelOptions model;
  SelectionOptions selection;
  std::optional<std::string> json;
};

void validate(const OptimizeOptions& options) {
  forge::refuse_unsafe_trigger();
  if (options.job.rewrites < 1 || options.job.rewrites > kMaxRewrites) {
    throw UsageError(fmt::format("--rewrites takes a number from 1 to {}", kMaxRewrites));
  }
  if (options.job.into && !options.job.pull_request) throw UsageError("--into needs --pr");
  if (options.job.fresh && options.job.log) {
    throw UsageError("--log continues the file that it names; in place of --fresh, name a new one");
  }
  if (options.json) require_writable(*options.json);
}

Steps real_steps(const Model& model, ConsoleProgress& progress) {
  return {.profile = [&](const run::Request& request) { return run::profile(request, progress); },
          .ask =
              [&](int rewrite, const Prompt& prompt, const OnFailedCall& on_failure) {
                progress.begin(fmt::format("asking {} for rewrite {}", model.name, rewrite), {});
                return ask(model, prompt, on_failure, progress);
              },
          .check = [&](const run::Request& request) { return run::check(request, progress); },
          .announce =
              [&](const std::string& line) {
                progress.end();
                std::cerr << plain_text(line) << '\n';
              },
          .survey = [&](const run::Request& request) { return run::check(request, progress); }};
}

void show(const Result& result, const OptimizeOptions& options) {
  const bool taken = options.json && is_standard_output(*options.json);
  (taken ? std::cerr : std::cout) << to_terminal(result,
                                                 use_colour(taken ? STDERR_FILENO : STDOUT_FILENO))
                                  << std::flush;
  if (options.json) write_file(*options.json, to_json(result));

  const std::optional<Winner>& winner = result.outcome.winner;
  forge::write_step_outputs({{"speedup", winner ? fmt::format("{:.3f}", winner->speedup.mean) : ""},
                             {"summary", headline_of(result.outcome)}});
  if (winner) forge::write_step_summary(winner->report, "kernelgate optimize");
}

int run_optimize(OptimizeOptions options) {
  validate(options);
  const Model model = find_model(options.model, harness::current_environment());
  const auto repository = git::Repository::containing(std::filesystem::current_path());
  run::Request selected;
  options.selection.apply_to(selected);
  options.job.baseline.config = selected.config;
  options.job.baseline.folder = selected.folder;
  options.job.baseline.selection = selected.selection;
  ConsoleProgress progress;
  workflows::optimize_kernel(repository, options.job, model, real_steps(model, progress),
                             [&](const Result& result) { show(result, options); });
  return kExitPass;
}

}  // namespace

void add_optimize(CLI::App& program) {
  const auto options = std::make_shared<OptimizeOptions>();
  BaselineOptions& baseline = options->job.baseline;
  ModelOptions& model = options->model;
  CLI::App& command = *program.add_subcommand(
      "optimize", "Have a model rewrite a kernel, and keep only what is right and faster");
  options->selection.add_options(command);
  command.add_option("--rewrites", options->job.rewrites, "How many to ask for (default: 3)")
      ->option_text("N");
  command.add_option("--model", model.model, fmt::format("The model (default: {})", kDefaultModel))
      ->option_text("ID");
  command
      .add_option("--provider", model.provider,
                  "anthropic (default), or openai for any compatible server")
      ->option_text("NAME");
  command
      .add_option("--base-url", model.base_url,
                  "The server (default: ANTHROPIC_BASE_URL or OPENAI_BASE_URL)")
      ->option_text("URL");
  command.add_option("--effort", model.effort, "How hard the model thinks: low, high, ...")
      ->option_text("LEVEL");
  command.add_option("--max-tokens", model.max_tokens, "The most for one reply, with its thinking")
      ->option_text("N");
  command.add_flag("--pr", options->job.pull_request, "Push the winner and open a pull request");
  command
      .add_option("--into", options->job.into,
                  "The pull request's target (default: the branch that the run starts from)")
      ->option_text("BRANCH");
  command.add_option("--json", options->json, "Write the result as JSON; - is stdout")
      ->option_text("FILE");
  command
      .add_option("--log", options->job.log,
                  "The run log to start or continue (default: one in .git/kernelgate/optimize)")
      ->option_text("FILE");
  command.add_flag("--fresh", options->job.fresh,
                   "Start anew, though an unfinished run could resume");
  command.add_option("--base", baseline.revision, "The commit to start from (default: HEAD)")
      ->option_text("REV");
  command
      .add_option("--file", baseline.file,
                  "The file to rewrite, from the repository's root (default: the kernel's own)")
      ->option_text("PATH");
  command.add_option("--seed", baseline.seed, "Make the inputs repeatable (default: secret seeds)")
      ->option_text("N");
  command.footer(
      "The key is read from ANTHROPIC_API_KEY or OPENAI_API_KEY. The kernel's source is sent to "
      "the model's provider, and the code that comes back runs on this machine.");
  set_action(command, [options] { return run_optimize(*options); });
}

}  // namespace kg::cli
