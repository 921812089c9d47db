#pragma once

#include <optional>
#include <string>

#include "gate/forge/remote.hpp"
#include "gate/git/repository.hpp"
#include "gate/report/report.hpp"
#include "gate/support/progress.hpp"

/// Which commits are base and head, in CI and out of it.
namespace kg::forge {

/// The revisions that the user named.
struct NamedSides {
  std::optional<std::string> base;
  std::optional<std::string> head;
};

struct Sides {
  report::Revision base;
  /// Unset: the working tree.
  std::optional<report::Revision> head;
  /// The pull request's.
  std::vector<std::string> labels;
};

/// As named, else from the CI event, else the working tree against its merge base with the default
/// branch. With both named the event is not read. Unset when a deleted ref leaves nothing to gate.
/// Throws UsageError, and std::runtime_error when a commit cannot be fetched.
std::optional<Sides> choose_sides(const git::Repository& repository, const NamedSides& named,
                                  const Say& say);

/// What to choose from after a merge. A push names its own commits. Otherwise the merge is HEAD,
/// against its first parent. Throws UsageError for an event that merged nothing.
NamedSides sides_of_merge(NamedSides named, const git::Repository& repository,
                          const Remote& remote);

}  // namespace kg::forge
