#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "gate/support/text.hpp"
#include "harness/process/command.hpp"

namespace kg::git {

struct Invocation {
  std::string input;
  /// Added to the gate's own environment.
  harness::Environment environment;
};

/// Runs git in one repository, whoever owns it.
class Repository {
 public:
  /// The repository that holds `folder`. Throws UsageError if there is none.
  static Repository containing(const std::filesystem::path& folder);
  explicit Repository(std::filesystem::path root) : root_(std::move(root)) {}

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }

  [[nodiscard]] harness::Completed attempt(const std::vector<std::string>& arguments,
                                           const Invocation& invocation = {}) const;
  /// The exact output. Throws with git's own message on failure.
  std::string run(const std::vector<std::string>& arguments,
                  const Invocation& invocation = {}) const;
  /// As run(), without the final newline.
  [[nodiscard]] std::string line(const std::vector<std::string>& arguments,
                                 const Invocation& invocation = {}) const;

  [[nodiscard]] std::optional<std::string> find_commit(const std::string& revision) const;
  /// Throws UsageError if there is no such commit.
  [[nodiscard]] std::string commit(const std::string& revision) const;
  [[nodiscard]] std::optional<std::string> read(const std::string& commit,
                                                const std::string& path) const;
  /// `origin/main`, `main` or the like, if there is one.
  [[nodiscard]] std::optional<std::string> default_branch() const;

 private:
  std::filesystem::path root_;
};

}  // namespace kg::git
