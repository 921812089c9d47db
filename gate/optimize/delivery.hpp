#pragma once

#include <optional>
#include <string>

#include "gate/forge/site.hpp"
#include "gate/optimize/result.hpp"

namespace kg::optimize {

/// Where a pull request goes.
struct Destination {
  forge::Site site;
  /// The branch to merge into.
  std::string branch;
};

/// `branch` defaults to the one that the run starts from. Throws UsageError unless the forge is
/// known and that branch on `origin` holds the original: else the pull request would carry commits
/// that the model did not write.
Destination find_destination(const Baseline& baseline, const std::optional<std::string>& branch);

/// Commits the winner on a new branch, unless the log says that this is done.
Branch make_branch(const Baseline& baseline, const Winner& winner,
                   const std::optional<Destination>& destination, RunLog& log);

/// Audits the result's commit against the log on disk, pushes it and opens a pull request, unless
/// the log says that this is done. Gives its address.
std::string propose(const git::Repository& repository, const Result& result,
                    const Destination& destination, RunLog& log);

}  // namespace kg::optimize
