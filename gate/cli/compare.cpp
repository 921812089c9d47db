#include <fmt/format.h>

#include <memory>

#include "gate/cli/commands.hpp"
#include "gate/cli/run_options.hpp"
#include "gate/support/errors.hpp"

namespace kg::cli {
namespace {

struct CompareOptions {
  run::Request request;
  RunOptions run_options;
  std::string base;
  std::string head;
};

run::Source loose(const std::string& file) {
  if (!std::filesystem::is_regular_file(file)) {
    throw UsageError(fmt::format("there is no file {}; `compare` takes two Python files", file));
  }
  return {run::Source::Kind::file, {file, ""}, file};
}

}  // namespace

void add_compare(CLI::App& program) {
  CLI::App& command =
      *program.add_subcommand("compare", "Gate one file against another, without git");
  const auto options = std::make_shared<CompareOptions>();
  command.add_option("base", options->base, "The reference")->option_text("BASE.py")->required();
  command.add_option("head", options->head, "The rewrite")->option_text("HEAD.py")->required();
  command
      .add_option("--accept", options->request.accepts,
                  "Turn this failure into a line in the report; either part may be *. Repeatable")
      ->option_text("KERNEL:CHECK[:PART]");
  options->run_options.add_options(command);
  add_interpreter_options(command, options->request);
  command.footer(
      "Files in the KernelBench form need no config. Others need --config for their inputs.");
  set_action(command, [options] {
    options->request.base = loose(options->base);
    options->request.head = loose(options->head);
    options->run_options.apply_to(options->request);
    return options->run_options.outputs.write(run_gate(options->request));
  });
}

}  // namespace kg::cli
