#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>
#include <vector>

#include "gate/forge/sides.hpp"
#include "gate/request/request.hpp"

namespace kg::cli {

/// --base, --head and --accept.
struct RevisionOptions {
  forge::NamedSides named;
  std::vector<std::string> accepts;

  void add_options(CLI::App& command);
  /// Fills the repository, both sides and the accepts, by forge::choose_sides(). False, after
  /// saying so, when a deleted ref leaves nothing to gate.
  [[nodiscard]] bool resolve(run::Request& request) const;
};

/// --post, --comment and --check-name.
struct PostOptions {
  bool post = false;
  std::string comment = "always";
  std::string check_name = "kernelgate";

  void add_options(CLI::App& command);
  /// All but --post, for a command that always posts.
  void add_settings(CLI::App& command);
  /// Call it before the work. Throws UsageError for a bad value.
  void prepare() const;
  /// Writes the step's summary and outputs where there is a step, and with --post posts the report.
  /// Trouble goes to standard error and is not thrown; the result says whether the post succeeded.
  bool publish(const report::Report& report) const;
};

}  // namespace kg::cli
