#include "gate/render/profile.hpp"

#include <iostream>
#include <memory>

#include "gate/cli/commands.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/selection_options.hpp"
#include "gate/git/repository.hpp"
#include "gate/report/json.hpp"
#include "gate/run/check.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"

namespace kg::cli {
namespace {

struct ProfileOptions {
  SelectionOptions selection;
  std::optional<std::string> head;
  std::optional<std::string> json;
  std::optional<std::string> trace;
  int top = 15;
};

run::Request request_of(const ProfileOptions& options) {
  const git::Repository repository = git::Repository::containing(std::filesystem::current_path());
  run::Request request;
  request.repository = repository.root();
  request.head = options.head
                     ? run::Source::of_commit(*options.head, repository.commit(*options.head))
                     : run::Source::of_working_tree();
  options.selection.apply_to(request);
  return request;
}

std::optional<std::filesystem::path> trace_file(const ProfileOptions& options) {
  if (!options.trace) return std::nullopt;
  if (is_standard_output(*options.trace)) {
    throw UsageError("--trace needs a file, since each cell gets one of its own");
  }
  require_writable(*options.trace);
  std::filesystem::path file = std::filesystem::absolute(*options.trace);
  std::filesystem::create_directories(file.parent_path());
  return file;
}

int show_profiles(const ProfileOptions& options) {
  if (options.top < 1) throw UsageError("--top must be 1 or more");
  if (options.json) require_writable(*options.json);
  const run::Request request = request_of(options);
  ConsoleProgress progress;
  const std::vector<report::Profile> profiles =
      run::profile(request, progress, trace_file(options));
  progress.end();

  if (options.json) write_file(*options.json, report::to_json(profiles));
  const bool stdout_taken = options.json && is_standard_output(*options.json);
  (stdout_taken ? std::cerr : std::cout)
      << render::profile_text(profiles, static_cast<std::size_t>(options.top),
                              use_colour(stdout_taken ? STDERR_FILENO : STDOUT_FILENO));
  return kExitPass;
}

}  // namespace

void add_profile(CLI::App& program) {
  const auto options = std::make_shared<ProfileOptions>();
  CLI::App& command = *program.add_subcommand(
      "profile", "Rank a kernel's ops by time, and say what speeding each up gives");
  command
      .add_option("--head", options->head, "The revision to profile (default: the working tree)")
      ->option_text("REV");
  options->selection.add_options(command);
  command.add_option("--top", options->top, "Ops to list for each cell (default: 15)")
      ->option_text("N");
  command.add_option("--json", options->json, "Write every op as JSON (- for stdout)")
      ->option_text("FILE");
  command
      .add_option("--trace", options->trace,
                  "Write a trace for Perfetto or Chrome; several cells get numbered files")
      ->option_text("FILE");
  command.footer("Exit codes: 0 shown, 2 bad usage or config, 3 the kernel does not build or run.");
  set_action(command, [options] { return show_profiles(*options); });
}

}  // namespace kg::cli
