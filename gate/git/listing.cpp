#include "gate/git/listing.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <optional>

#include "gate/git/glob.hpp"

namespace kg::git {
namespace {

/// As the system's own limit, which ends a circle of links.
constexpr int kMostLinks = 40;

Listing::Kind kind_of(const std::string& entry) {
  if (entry.starts_with("120000 ")) return Listing::Kind::link;
  return entry.starts_with("160000 ") ? Listing::Kind::submodule : Listing::Kind::file;
}

std::string path_in(const std::string& entry) { return entry.substr(entry.find('\t') + 1); }

std::string folder_of(const std::string& path) {
  const std::size_t slash = path.rfind('/');
  return slash == std::string::npos ? "" : path.substr(0, slash);
}

std::vector<std::string> untracked(const Repository& repository) {
  std::vector<std::string> paths =
      split(repository.run({"ls-files", "-z", "--others", "--exclude-standard"}), '\0');
  // Another repository is listed as a folder.
  for (std::string& path : paths) path.erase(path.find_last_not_of('/') + 1);
  return paths;
}

}  // namespace

/// One glob's way through a listing.
class Listing::Walk {
 public:
  Walk(const Listing& listing, Glob glob) : listing_(listing), glob_(std::move(glob)) {
    // A folder that is named outright stands for all that it holds.
    const bool named = glob_.empty() || glob_.back().find_first_of("*?") == std::string::npos;
    end_ = named || glob_.back() != "**" ? glob_.size() : glob_.size() - 1;
    if (named) glob_.emplace_back("**");
    enter("", 0, false);
  }

  std::set<std::string> by_name;
  /// Links and submodules that were passed, and what was matched behind a link.
  std::set<std::string> by_way;
  bool matched = false;

 private:
  struct Place {
    std::string path;
    Kind kind;
  };

  /// Matches the folder's names from the glob's `level` on.
  void enter(const std::string& folder, std::size_t level, bool linked) {
    if (level == glob_.size() || !entered_.emplace(folder, level, linked).second) return;
    const bool deep = glob_[level] == "**";
    if (deep) enter(folder, level + 1, linked);
    const std::size_t next = deep ? level : level + 1;
    for (const auto& [name, kind] : listing_.folders_.at(folder)) {
      if (deep || fnmatch(glob_[level].c_str(), name.c_str(), 0) == 0) {
        meet({joined({folder, name}, "/"), kind}, next, linked, deep);
      }
    }
  }

  void meet(Place place, std::size_t level, bool linked, bool in_passing) {
    const bool whole = level >= end_;
    if (place.kind == Kind::link) {
      by_way.insert(place.path);
      int links = 0;
      std::optional<Place> target = follow(place.path, links);
      matched = matched || (whole && !target);
      if (!target) return;
      place = std::move(*target);
      linked = true;
    }
    if (place.kind == Kind::folder) {
      enter(place.path, level, linked);
    } else if (place.kind == Kind::submodule) {
      by_way.insert(place.path);
      matched = matched || whole || !in_passing;
    } else if (whole) {
      (linked ? by_way : by_name).insert(place.path);
      matched = true;
    }
  }

  /// None if the link leads out of the tree, or to nothing.
  std::optional<Place> follow(const std::string& link, int& links) {
    const std::string& target = listing_.target_of(link);
    if (++links > kMostLinks || target.starts_with('/')) return std::nullopt;
    std::optional<Place> at = Place{folder_of(link), Kind::folder};
    for (const std::string& name : split(target, '/')) {
      if (!at || at->kind == Kind::submodule) break;
      if (name == ".") continue;
      if (at->kind != Kind::folder) return std::nullopt;
      if (name == ".." && !at->path.empty()) {
        at->path = folder_of(at->path);
        continue;
      }
      const auto& names = listing_.folders_.at(at->path);
      const auto found = names.find(name);
      if (found == names.end()) return std::nullopt;
      const std::string path = joined({at->path, name}, "/");
      if (found->second == Kind::link) by_way.insert(path);
      at = found->second == Kind::link ? follow(path, links) : Place{path, found->second};
    }
    return at;
  }

  const Listing& listing_;
  Glob glob_;
  /// A file that is met with this many levels matched is a match.
  std::size_t end_ = 0;
  std::set<std::tuple<std::string, std::size_t, bool>> entered_;
};

Listing Listing::of_commit(const Repository& repository, const std::string& commit) {
  Listing listing([repository, commit](const std::string& path) {
    return repository.run_online({"cat-file", "blob", commit + ":" + path});
  });
  for (const std::string& entry :
       split(repository.run_online({"ls-tree", "-r", "-z", "--full-tree", commit}), '\0')) {
    listing.add(path_in(entry), kind_of(entry));
  }
  return listing;
}

Listing Listing::of_working_tree(const Repository& repository) {
  namespace fs = std::filesystem;
  Listing listing([repository](const std::string& path) -> std::string {
    const fs::path link = repository.root() / path;
    if (fs::is_symlink(link)) return fs::read_symlink(link);
    return repository.run_online({"cat-file", "blob", ":0:" + path});
  });
  const auto add_as_on_disk = [&](const std::string& path, bool may_be_repository) {
    const fs::file_status status = fs::symlink_status(repository.root() / path);
    if (fs::is_symlink(status)) listing.add(path, Kind::link);
    if (fs::is_regular_file(status)) listing.add(path, Kind::file);
    if (fs::is_directory(status) && may_be_repository) listing.add(path, Kind::submodule);
  };
  for (const std::string& line : split(repository.run({"ls-files", "-z", "-t", "--stage"}), '\0')) {
    const Kind kind = kind_of(line.substr(2));
    if (line.starts_with('S')) listing.add(path_in(line), kind);
    add_as_on_disk(path_in(line), kind == Kind::submodule);
  }
  for (const std::string& path : untracked(repository)) add_as_on_disk(path, true);
  return listing;
}

void Listing::add(const std::string& path, Kind kind) {
  const std::string folder = folder_of(path);
  if (!folders_.contains(folder)) add(folder, Kind::folder);
  folders_[folder][path.substr(path.rfind('/') + 1)] = kind;
}

const std::string& Listing::target_of(const std::string& link) const {
  if (!targets_.contains(link)) targets_.emplace(link, read_link_(link));
  return targets_.at(link);
}

Reach Listing::reach(const Patterns& patterns) const {
  Reach reach;
  std::set<std::string> by_way;
  for (const std::string& pattern : patterns) {
    const bool excludes = pattern.starts_with('!');
    bool matched = excludes;
    for (Glob& glob : globs_of(pattern.substr(excludes ? 1 : 0))) {
      Walk walk(*this, std::move(glob));
      matched = matched || walk.matched;
      if (excludes) {
        for (const std::string& path : walk.by_name) reach.paths.erase(path);
      } else {
        reach.paths.merge(walk.by_name);
        by_way.merge(walk.by_way);
      }
    }
    if (!matched) reach.unmatched.push_back(pattern);
  }
  reach.paths.merge(by_way);
  return reach;
}

std::set<std::string> changed_paths(const Repository& repository, const std::string& base,
                                    const std::string& head) {
  if (!head.empty()) {
    const std::vector<std::string> paths =
        split(repository.run_online(
                  {"diff-tree", "-r", "-z", "--name-only", "--ignore-submodules=none", base, head}),
              '\0');
    return {paths.begin(), paths.end()};
  }
  const std::vector<std::string> added = untracked(repository);
  std::set<std::string> paths(added.begin(), added.end());
  // Counting lines leaves out a file that was only touched, where a list of names would not.
  for (const std::string& line : split(repository.run_online({"diff-index", "-z", "--numstat",
                                                              "--ignore-submodules=none", base}),
                                       '\0')) {
    paths.insert(path_in(path_in(line)));
  }
  return paths;
}

}  // namespace kg::git
