#pragma once

#include <CLI/CLI.hpp>
#include <string>

#include "gate/history/store.hpp"

namespace kg::cli {

/// --branch and --local.
struct StoreOptions {
  std::string branch = history::kDefaultBranch;
  bool local = false;

  void add_options(CLI::App& command);
  /// With the clone's `origin`, if it has one, and the CI service's token.
  [[nodiscard]] history::Store open(const git::Repository& repository) const;
};

}  // namespace kg::cli
