#include "gate/cli/run_options.hpp"

#include "gate/cli/console.hpp"
#include "gate/run/check.hpp"

namespace kg::cli {

void RunOptions::add_options(const Command& command) {
  selection.add_options(command);
  command.option("--seed", "N", seed, "Replay a run's inputs (default: a secret seed)");
  outputs.add_options(command);
}

void RunOptions::apply_to(run::Request& request) const {
  selection.apply_to(request);
  request.seed = seed;
  outputs.prepare();
}

void add_interpreter_options(const Command& command, run::Request& request) {
  command.option("--base-python", "PYTHON", request.base_python,
                 "Base's interpreter, in place of the config's");
  command.option("--head-python", "PYTHON", request.head_python,
                 "Head's interpreter, to gate an upgrade of torch");
}

report::Report run_gate(const run::Request& request) {
  ConsoleProgress progress;
  return run::check(request, progress);
}

}  // namespace kg::cli
