#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/forge/site.hpp"
#include "gate/git/repository.hpp"

namespace kg::forge {

/// A clone's `origin`. Fetching adds objects and history, and moves no ref.
class Remote {
 public:
  Remote(git::Repository repository, Site site)
      : repository_(std::move(repository)), site_(std::move(site)) {}

  /// Runs a git command that talks to the server: with the token, and if that fails with whatever
  /// the clone has of its own. Its messages are free of tokens.
  [[nodiscard]] harness::Completed attempt(const std::vector<std::string>& arguments) const;

  /// Whether the commit is here, after fetching it if need be.
  [[nodiscard]] bool obtain(const std::string& commit) const;
  /// As obtain(), but throws with git's reason.
  void require(const std::string& commit) const;
  /// The branch's tip on the server, fetched; failing that, as the clone last saw it.
  [[nodiscard]] std::optional<std::string> tip_of(const std::string& branch) const;
  /// Deepens a shallow clone until the answer is sure. None for unrelated histories.
  [[nodiscard]] std::optional<std::string> merge_base(const std::string& one,
                                                      const std::string& other) const;
  /// The real ones, also where a shallow clone hides them. They may not have been fetched.
  [[nodiscard]] std::vector<std::string> parents_of(const std::string& commit) const;

  /// Creates or advances `branch` on the server, never by force. Throws with git's reason.
  void push(const std::string& commit, const std::string& branch) const;

 private:
  [[nodiscard]] bool shallow() const;
  [[nodiscard]] harness::Completed fetch(const std::string& depth,
                                         const std::vector<std::string>& commits) const;

  git::Repository repository_;
  Site site_;
};

}  // namespace kg::forge
