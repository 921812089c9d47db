#include <fmt/format.h>

#include <memory>
#include <sstream>

#include "gate/cli/commands.hpp"
#include "gate/cli/run_options.hpp"
#include "gate/run/check.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/text.hpp"

namespace kg::cli {
namespace {

struct CheckOptions {
  run::Request request;
  RevisionOptions revisions;
  RunOptions run_options;
  PostOptions posting;
  std::optional<std::string> shard;
  std::vector<std::string> command;
  std::optional<std::string> calls_from;
  std::optional<std::string> calls_budget;
};

report::Shard parse_shard(const std::string& text) {
  report::Shard shard;
  char slash = 0;
  std::istringstream in(text);
  in >> shard.index >> slash >> shard.count;
  if (in.fail() || !in.eof() || slash != '/' || shard.index < 1 || shard.index > shard.count) {
    throw UsageError(
        fmt::format("--shard takes I/N with I from 1 to N, such as 2/4, and not \"{}\"", text));
  }
  return shard;
}

/// It runs in a copy of base, so no argument may lead back into the checkout.
std::string shell_line(std::vector<std::string> words, const std::filesystem::path& root) {
  for (std::size_t index = 0; index < words.size(); ++index) {
    std::string& word = words[index];
    if (index > 0 && word.starts_with(root.string() + "/")) {
      word = std::filesystem::path(word).lexically_relative(std::filesystem::current_path());
    }
    word = shell_word(word);
  }
  return joined(words, " ");
}

int gate(CheckOptions& options) {
  run::Request& request = options.request;
  options.run_options.apply_to(request);
  options.posting.prepare();
  if (options.shard) request.shard = parse_shard(*options.shard);
  request.selection.calls_budget = options.calls_budget;
  if (options.calls_from && trimmed(*options.calls_from).empty()) {
    throw UsageError("--calls-from is empty; give a command or leave it out");
  }
  report::Report report = run::blank_report(request);
  try {
    if (!options.revisions.resolve(request)) {
      // A deleted ref has no commit to post on.
      options.posting.post = false;
      options.posting.publish(report);
      return options.run_options.outputs.write_files(report) ? kExitPass : kExitNoVerdict;
    }
  } catch (const UsageError&) {
    throw;
  } catch (const std::exception& error) {
    report.errors.push_back({.message = error.what()});
  }
  request.calls_from = options.calls_from.value_or(shell_line(options.command, request.repository));
  if (report.errors.empty()) report = run_gate(request);
  const int exit_code = options.run_options.outputs.write(report);
  options.posting.publish(report);
  return exit_code;
}

void define(CLI::App& command, std::span<char*> line, bool time) {
  const auto options = std::make_shared<CheckOptions>();
  options->request.time = time;
  options->revisions.add_options(command);
  options->run_options.add_options(command);
  add_interpreter_options(command, options->request);
  command
      .add_option("--shard", options->shard, "Run one part of the cells; `merge` joins the parts")
      ->option_text("I/N");
  options->posting.add_options(command);
  add_command(command, line, options->command)
      ->description(
          "Gate the calls that it makes of the changed functions, such as: python -m pytest")
      ->each([line](const std::string& word) {
        if (std::find(line.begin(), line.end(), std::string_view("--")) != line.end()) return;
        throw CLI::ExtrasError(std::vector{word});
      })
      ->excludes(
          command
              .add_option("--calls-from", options->calls_from, "The same, as one line for a shell")
              ->option_text("COMMAND"));
  command
      .add_option("--calls-budget", options->calls_budget,
                  "How long that command may run (default: 5m)")
      ->option_text("TIME");
  set_action(command, [options] { return gate(*options); });
}

}  // namespace

void add_check(CLI::App& program, std::span<char*> line) {
  define(*program.add_subcommand("check", "Gate a change: verify head against base, and time both"),
         line, true);
}

void add_verify(CLI::App& program, std::span<char*> line) {
  define(*program.add_subcommand("verify", "Run the checks of `check`, without timing"), line,
         false);
}

}  // namespace kg::cli
