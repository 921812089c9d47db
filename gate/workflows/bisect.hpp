#pragma once

#include <optional>
#include <string>

#include "gate/history/bisect.hpp"
#include "gate/support/progress.hpp"
#include "gate/workflows/gate.hpp"

namespace kg::workflows {

struct BisectSteps {
  Gate check;
  /// Hears what is looked for, and each commit's mark.
  Say announce;
  /// Hears why a commit could not be run.
  Say say;
};

struct Bisected {
  /// Unset if the bad end is neither slower nor wrong.
  std::optional<history::Bisection> found;
  /// The one candidate against its parent; with nothing to look for, the bad end against the good.
  std::optional<report::Report> evidence;
};

/// Looks for the commit after `good`, up to `bad`, that made a kernel slower or wrong. The request
/// gives the repository, the selection and the seed.
Bisected bisect(run::Request request, const std::string& good, const std::string& bad,
                const BisectSteps& steps);

/// What was found, for people.
std::string conclusion_of(const history::Bisection& found, const git::Repository& repository);

}  // namespace kg::workflows
