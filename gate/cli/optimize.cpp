#include <fmt/format.h>

#include <iostream>
#include <memory>

#include "gate/cli/commands.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/selection_options.hpp"
#include "gate/forge/event.hpp"
#include "gate/forge/step.hpp"
#include "gate/optimize/delivery.hpp"
#include "gate/run/check.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "gate/support/format.hpp"

namespace kg::cli {
namespace {

using namespace optimize;

struct OptimizeOptions {
  TargetOptions target;
  ModelOptions model;
  SelectionOptions selection;
  int rewrites = 3;
  std::optional<std::string> json;
  std::optional<std::string> log;
  bool fresh = false;
  bool pull_request = false;
  std::optional<std::string> into;
};

void narrate(const std::string& line) { std::cerr << plain_text(line) << '\n'; }

void validate(const OptimizeOptions& options) {
  forge::refuse_unsafe_trigger();
  if (options.rewrites < 1 || options.rewrites > kMaxRewrites) {
    throw UsageError(fmt::format("--rewrites takes a number from 1 to {}", kMaxRewrites));
  }
  if (options.into && !options.pull_request) throw UsageError("--into needs --pr");
  if (options.fresh && options.log) {
    throw UsageError("--log continues the file that it names; in place of --fresh, name a new one");
  }
  if (options.json) require_writable(*options.json);
}

void introduce(const git::Repository& repository, const Target& target, const Transcript& log) {
  const report::Revision& original = target.request.base.revision;
  if (original.label == "HEAD" && !repository
                                       .run({"--literal-pathspecs", "status", "--porcelain", "--",
                                             target.file, config::kFileName})
                                       .empty()) {
    narrate("note: the run starts from HEAD, without your uncommitted changes");
  }
  if (!harness::can_go_offline()) {
    narrate(
        "warning: this system allows no network namespace, so generated code can use the network");
  }
  narrate(fmt::format("{} {}", log.records.empty() ? "logging to" : "resuming from",
                      log.path.string()));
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
                narrate(line);
              }};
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
  options.target.config = selected.config;
  options.target.selection = selected.selection;
  const Target target = find_target(repository, options.target);
  std::optional<Destination> destination;
  if (options.pull_request) destination = find_destination(target, options.into);

  const RunIdentity identity{target.request.base.revision.commit,
                             target.kernel.name,
                             target.file,
                             model.protocol,
                             model.name,
                             target.settings};
  RunLog log(options.log ? std::filesystem::absolute(*options.log)
                         : RunLog::choose(log_folder(repository), identity, !options.fresh),
             identity);
  introduce(repository, target, log.transcript());

  ConsoleProgress progress;
  Result result{identity, log.transcript().id, log.transcript().path,
                search(target, options.rewrites, real_steps(model, progress), log)};
  if (const auto& winner = result.outcome.winner) {
    result.branch = make_branch(target, *winner, destination, log);
    try {
      if (destination) result.pull_request = propose(repository, result, *destination, log);
    } catch (const std::exception& error) {
      show(result, options);
      throw std::runtime_error(
          fmt::format("{}. The branch is here; run the same command again to retry", error.what()));
    }
  }
  show(result, options);
  log.add({Event::end});
  return kExitPass;
}

}  // namespace

void add_optimize(const Command& program) {
  const auto options = std::make_shared<OptimizeOptions>();
  TargetOptions& target = options->target;
  ModelOptions& model = options->model;
  const Command command = program.subcommand(
      "optimize", "Have a model rewrite a kernel, and keep only what is right and faster");
  options->selection.add_options(command);
  command.option("--rewrites", "N", options->rewrites, "How many to ask for (default: 3)");
  command.option("--model", "ID", model.model,
                 fmt::format("The model (default: {})", kDefaultModel));
  command.option("--provider", "NAME", model.provider,
                 "anthropic (default), or openai for any compatible server");
  command.option("--base-url", "URL", model.base_url,
                 "The server (default: ANTHROPIC_BASE_URL or OPENAI_BASE_URL)");
  command.option("--effort", "LEVEL", model.effort, "How hard the model thinks: low, high, ...");
  command.option("--max-tokens", "N", model.max_tokens,
                 "The most for one reply, with its thinking");
  command.flag("--pr", options->pull_request, "Push the winner and open a pull request");
  command.option("--into", "BRANCH", options->into,
                 "The pull request's target (default: the branch that the run starts from)");
  command.option("--json", "FILE", options->json, "Write the result as JSON; - is stdout");
  command.option("--log", "FILE", options->log,
                 "The run log to start or continue (default: one in .git/kernelgate/optimize)");
  command.flag("--fresh", options->fresh, "Start anew, though an unfinished run could resume");
  command.option("--base", "REV", target.revision, "The commit to start from (default: HEAD)");
  command.option("--file", "PATH", target.file,
                 "The file to rewrite, from the repository's root (default: the kernel's own)");
  command.option("--seed", "N", target.seed, "Make the inputs repeatable (default: secret seeds)");
  command.footer(
      "The key is read from ANTHROPIC_API_KEY or OPENAI_API_KEY. The kernel's source is sent to "
      "the model's provider, and the code that comes back runs on this machine.");
  command.action([options] { return run_optimize(*options); });
}

}  // namespace kg::cli
