#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/forge/remote.hpp"
#include "gate/history/store.hpp"
#include "gate/support/progress.hpp"
#include "gate/workflows/gate.hpp"

namespace kg::workflows {

struct SyncSteps {
  Gate check;
  /// What the pull request measured, given the report of its merge.
  std::function<history::Figures(const report::Report&)> pull_request_figures;
  Say say;
};

struct Synced {
  /// With notes and warnings from the history.
  report::Report report;
  /// False if there was a record to publish, and that failed.
  bool saved = false;
};

/// Measures a merge against its parent and against each kernel's pin, and records it. `pin` is a
/// revision that replaces the pins. Unset if no kernel changed.
std::optional<Synced> sync(run::Request request, std::optional<std::string> pin,
                           const forge::Remote& remote, const history::Store& store,
                           const SyncSteps& steps);

/// From the comment of the pull request that `step` merged. Trouble is told, and not thrown.
history::Figures posted_figures(const forge::Site& site, const report::Report& step,
                                const std::string& check_name, const Say& say);

}  // namespace kg::workflows
