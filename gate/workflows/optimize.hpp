#pragma once

#include <functional>
#include <optional>
#include <string>

#include "gate/optimize/result.hpp"

namespace kg::workflows {

struct OptimizeJob {
  optimize::BaselineOptions baseline;
  int rewrites = 3;
  /// The run log to start or continue. Unset: one in the clone.
  std::optional<std::string> log;
  /// Start anew, though an unfinished run could resume.
  bool fresh = false;
  bool pull_request = false;
  /// The branch that the pull request goes into.
  std::optional<std::string> into;
};

/// Searches for a faster kernel, commits the winner on a branch, and proposes it if asked to.
/// `show` gets the result before the run counts as finished, and also when proposing it fails.
void optimize_kernel(const git::Repository& repository, const OptimizeJob& job,
                     const optimize::Model& model, const optimize::Steps& steps,
                     const std::function<void(const optimize::Result&)>& show);

}  // namespace kg::workflows
