#pragma once

#include "gate/cli/ci.hpp"
#include "gate/cli/outputs.hpp"
#include "gate/cli/selection_options.hpp"

namespace kg::cli {

/// What `check`, `verify`, `compare` and `selfcheck` share.
struct RunOptions {
  SelectionOptions selection;
  Outputs outputs;
  std::optional<std::uint64_t> seed;
  std::optional<std::string> save_inputs;
  bool without_gpu = false;

  void add_options(CLI::App& command);
  /// Throws UsageError before any work is done.
  void apply_to(run::Request& request) const;
};

/// --base-python and --head-python.
void add_interpreter_options(CLI::App& command, run::Request& request);

/// Runs the gate, with its progress on the console.
report::Report run_gate(const run::Request& request);

/// A command after `--`, word for word as it stands in `line`.
CLI::Option* add_command(CLI::App& command, std::span<char*> line, std::vector<std::string>& words);

}  // namespace kg::cli
