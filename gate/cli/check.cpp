#include <fmt/format.h>

#include <memory>
#include <sstream>

#include "gate/cli/commands.hpp"
#include "gate/cli/run_options.hpp"
#include "gate/run/check.hpp"
#include "gate/support/errors.hpp"

namespace kg::cli {
namespace {

struct CheckOptions {
  run::Request request;
  RevisionOptions revisions;
  RunOptions run_options;
  PostOptions posting;
  std::optional<std::string> shard;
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

int gate(CheckOptions& options) {
  run::Request& request = options.request;
  options.run_options.apply_to(request);
  options.posting.prepare();
  if (options.shard) request.shard = parse_shard(*options.shard);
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
  if (report.errors.empty()) report = run_gate(request);
  const int exit_code = options.run_options.outputs.write(report);
  options.posting.publish(report);
  return exit_code;
}

void define(CLI::App& command, bool time) {
  const auto options = std::make_shared<CheckOptions>();
  options->request.time = time;
  options->revisions.add_options(command);
  options->run_options.add_options(command);
  add_interpreter_options(command, options->request);
  command
      .add_option("--shard", options->shard, "Run one part of the cells; `merge` joins the parts")
      ->option_text("I/N");
  options->posting.add_options(command);
  set_action(command, [options] { return gate(*options); });
}

}  // namespace

void add_check(CLI::App& program) {
  define(*program.add_subcommand("check", "Gate a change: verify head against base, and time both"),
         true);
}

void add_verify(CLI::App& program) {
  define(*program.add_subcommand("verify", "Run the checks of `check`, without timing"), false);
}

}  // namespace kg::cli
