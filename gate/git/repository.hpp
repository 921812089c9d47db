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

/// A key of git's config, and its value.
using Setting = std::pair<std::string, std::string>;

/// Settings that let a command into a server. They stand on neither its command line nor the disk.
using Login = std::vector<Setting>;

/// The program's own, for Repository::attempt_online().
void set_logins(std::vector<Login> logins);

/// Runs git in one repository, whoever owns it.
class Repository {
 public:
  /// The repository that holds `folder`. Throws UsageError if there is none.
  static Repository containing(const std::filesystem::path& folder);
  explicit Repository(std::filesystem::path root) : root_(std::move(root)) {}

  [[nodiscard]] const std::filesystem::path& root() const { return root_; }

  [[nodiscard]] harness::Completed attempt(const std::vector<std::string>& arguments,
                                           const Invocation& invocation = {}) const;
  /// With each login in turn, and then with whatever the clone has of its own, until one works. If
  /// none does, gives the first failure.
  [[nodiscard]] harness::Completed attempt_with(const std::vector<Login>& logins,
                                                const std::vector<std::string>& arguments,
                                                const Invocation& invocation = {}) const;
  /// With the program's logins, for a command that may go to a server. In a partial clone, that is
  /// any that reads a file.
  [[nodiscard]] harness::Completed attempt_online(const std::vector<std::string>& arguments,
                                                  const Invocation& invocation = {}) const;
  /// As run(), by attempt_online().
  std::string run_online(const std::vector<std::string>& arguments,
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
  /// None only if the commit has no such file. Throws if git cannot tell, or cannot read it.
  [[nodiscard]] std::optional<std::string> read(const std::string& commit,
                                                const std::string& path) const;
  /// `origin/main`, `main` or the like, if there is one.
  [[nodiscard]] std::optional<std::string> default_branch() const;

 private:
  std::filesystem::path root_;
};

}  // namespace kg::git
