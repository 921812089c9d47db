#pragma once

#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "gate/git/glob.hpp"
#include "gate/git/repository.hpp"

namespace kg::git {

/// What patterns come upon in a tree. Each path is where the thing really lies.
struct Reach {
  /// The files that match, and each link and submodule on the way to what may match.
  std::set<std::string> paths;
  /// The patterns that match nothing.
  std::vector<std::string> unmatched;
};

/// The names in one version of a repository.
class Listing {
 public:
  enum class Kind { file, link, submodule, folder };
  using ReadLink = std::function<std::string(const std::string& path)>;

  /// Both throw if git cannot list them.
  static Listing of_commit(const Repository& repository, const std::string& commit);
  /// With untracked files that are not ignored, and those that a sparse checkout leaves out.
  static Listing of_working_tree(const Repository& repository);

  explicit Listing(ReadLink read_link) : read_link_(std::move(read_link)) {}
  void add(const std::string& path, Kind kind);

  /// Follows links, and takes a submodule to hold whatever is asked of it. A pattern that starts
  /// with `!` takes back what earlier ones matched by name.
  [[nodiscard]] Reach reach(const Patterns& patterns) const;

 private:
  class Walk;

  [[nodiscard]] const std::string& target_of(const std::string& link) const;

  /// The names in each folder. The root is the empty path.
  std::map<std::string, std::map<std::string, Kind>> folders_{{"", {}}};
  ReadLink read_link_;
  mutable std::map<std::string, std::string> targets_;
};

/// The files, links and submodules that differ. An empty `head` is the working tree.
std::set<std::string> changed_paths(const Repository& repository, const std::string& base,
                                    const std::string& head);

}  // namespace kg::git
