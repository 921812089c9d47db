#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/cli/command.hpp"
#include "gate/run/request.hpp"

namespace kg::cli {

/// --base, --head and --accept.
struct RevisionOptions {
  std::optional<std::string> base;
  std::optional<std::string> head;
  std::vector<std::string> accepts;

  void add_options(const Command& command);
  /// Fills the repository, both sides and the accepts: from the options, else from the CI event,
  /// else the working tree against its merge base with the default branch. With both --base and
  /// --head the event is not read. False, after saying so, when a deleted ref leaves nothing to
  /// gate. Throws UsageError, and std::runtime_error when a commit cannot be fetched.
  [[nodiscard]] bool resolve(run::Request& request) const;
};

/// --post, --comment and --check-name.
struct PostOptions {
  bool post = false;
  std::string comment = "always";
  std::string check_name = "kernelgate";

  void add_options(const Command& command);
  /// All but --post, for a command that always posts.
  void add_settings(const Command& command);
  /// Call it before the work. Throws UsageError for a bad value.
  void prepare() const;
  /// Writes the step's summary and outputs where there is a step, and with --post posts the report.
  /// Trouble goes to standard error and is not thrown; the result says whether the post succeeded.
  bool publish(const report::Report& report) const;
};

}  // namespace kg::cli
