#include "gate/cli/run_options.hpp"

#include "gate/cli/console.hpp"
#include "gate/run/check.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "gate/workflows/calls.hpp"

namespace kg::cli {

void RunOptions::add_options(CLI::App& command) {
  selection.add_options(command);
  command.add_option("--seed", seed, "Replay a run's inputs (default: a secret seed)")
      ->option_text("N");
  command
      .add_option(
          "--save-inputs", save_inputs,
          "Write each failing trial's inputs and results there, with a script that repeats it")
      ->option_text("DIR");
  command.add_flag("--without-gpu", without_gpu,
                   "Judge `device: cuda` with no GPU: results and code, but no speed");
  outputs.add_options(command);
}

void RunOptions::apply_to(run::Request& request) const {
  selection.apply_to(request);
  request.seed = seed;
  request.without_gpu = without_gpu;
  outputs.prepare();
  if (!save_inputs) return;
  if (save_inputs->empty()) throw UsageError("--save-inputs takes a folder");
  request.save_inputs = *save_inputs;
  require_writable(request.save_inputs / "trial" / "trial.json");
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

CLI::Option* add_command(CLI::App& command, std::span<char*> line,
                         std::vector<std::string>& words) {
  // CLI11 would split a word such as `[a,b]` at its comma.
  const auto take = [&words, line](const std::vector<std::string>& parsed) {
    const auto dashes = std::find(line.begin(), line.end(), std::string_view("--"));
    words.assign(dashes == line.end() ? dashes : dashes + 1, line.end());
    if (words.empty() || words.front() != parsed.front()) words = parsed;
  };
  return command
      .add_option_function<std::vector<std::string>>("command", take,
                                                     "Such as: python -m pytest tests")
      ->option_text("-- COMMAND");
}

report::Report run_gate(const run::Request& request) {
  ConsoleProgress progress;
  return workflows::gate_with_calls(
      request, [&](const run::Request& each) { return run::check(each, progress); }, progress);
}

}  // namespace kg::cli
