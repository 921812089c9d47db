#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "gate/git/repository.hpp"

namespace kg::git {

/// Where a repository's objects can be found. The checkout and the address may be missing.
struct ObjectStore {
  std::filesystem::path git_folder;
  std::filesystem::path checkout;
  std::string url;

  static ObjectStore of_checkout(const std::filesystem::path& checkout);

  /// Runs git on it, with the login at hand. The work tree is the invocation's GIT_WORK_TREE.
  [[nodiscard]] harness::Completed attempt(const std::vector<std::string>& arguments,
                                           Invocation invocation = {}) const;
  /// The exact output. Throws with git's own message on failure.
  std::string run(const std::vector<std::string>& arguments, Invocation invocation = {}) const;
  /// The first line that `git config` prints, or empty.
  [[nodiscard]] std::string config(std::vector<std::string> arguments) const;

  [[nodiscard]] bool has_commit(const std::string& commit) const;
  /// Fetches what a partial clone lacks of the tree in one request. Git would make one for each
  /// file.
  void complete(const std::string& commit) const;
};

}  // namespace kg::git
