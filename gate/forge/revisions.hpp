#pragma once

#include <optional>
#include <string>

#include "gate/forge/event.hpp"
#include "gate/git/repository.hpp"
#include "gate/report/report.hpp"

/// The two commits that a CI event asks to compare. Both fetch what the clone lacks, and throw
/// UsageError for an event that names no commits.
namespace kg::forge {

/// A pull request's test merge if that is what is checked out, else the event's own commit.
report::Revision head_of(const git::Repository& repository, const Event& event);

/// What `head` is compared with, such that they differ by the event's own change alone.
/// For a repository's first commit, that is an empty tree.
report::Revision base_of(const git::Repository& repository, const Event& event,
                         const std::string& head);

}  // namespace kg::forge
