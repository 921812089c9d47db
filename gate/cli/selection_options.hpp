#pragma once

#include <CLI/CLI.hpp>

#include "gate/request/request.hpp"

namespace kg::cli {

/// Adds --config, --kernel, --runtime, --dtype, --batch-size and --time-budget.
class SelectionOptions {
 public:
  void add_options(CLI::App& command);
  /// Sets the request's `config`, as an absolute path, and its `selection`.
  void apply_to(run::Request& request) const;

 private:
  std::optional<std::string> config_;
  config::Selection selection_;
};

}  // namespace kg::cli
