#include "gate/cli/run_options.hpp"

#include "gate/cli/console.hpp"
#include "gate/run/check.hpp"

namespace kg::cli {

void RunOptions::add_options(CLI::App& command) {
  selection.add_options(command);
  command.add_option("--seed", seed, "Replay a run's inputs (default: a secret seed)")
      ->option_text("N");
  outputs.add_options(command);
}

void RunOptions::apply_to(run::Request& request) const {
  selection.apply_to(request);
  request.seed = seed;
  outputs.prepare();
}

void add_interpreter_options(CLI::App& command, run::Request& request) {
  command
      .add_option("--base-python", request.base_python,
                  "Base's interpreter, in place of the config's")
      ->option_text("PYTHON");
  command
      .add_option("--head-python", request.head_python,
                  "Head's interpreter, to gate an upgrade of torch")
      ->option_text("PYTHON");
}

report::Report run_gate(const run::Request& request) {
  ConsoleProgress progress;
  return run::check(request, progress);
}

}  // namespace kg::cli
