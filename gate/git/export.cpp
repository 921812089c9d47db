#include "gate/git/export.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <list>
#include <set>

#include "gate/git/large_files.hpp"
#include "gate/git/listing.hpp"
#include "gate/git/submodule.hpp"
#include "gate/support/text.hpp"
#include "harness/process/scratch.hpp"

namespace kg::git {
namespace {

namespace fs = std::filesystem;

/// One repository's part of an export, with an index of our own: unlike `git archive`, that keeps
/// the files marked export-ignore.
class Part {
 public:
  Part(ObjectStore store, fs::path into) : store_(std::move(store)), into_(std::move(into)) {
    fs::create_directories(into_);
  }

  [[nodiscard]] const ObjectStore& store() const { return store_; }
  [[nodiscard]] const fs::path& into() const { return into_; }

  void write_commit(const std::string& commit) const {
    store_.complete(commit);
    git({"read-tree", commit});
    git({"checkout-index", "--all", "--force"});
  }

  void write_working_tree() const {
    const Repository repository(store_.checkout);
    std::string entries;
    std::string left_out;
    for (const std::string& line :
         split(repository.run({"ls-files", "-z", "-t", "--stage"}), '\0')) {
      entries += line.substr(2) + '\0';
      if (line.starts_with('S')) left_out += line.substr(line.find('\t') + 1) + '\0';
    }
    git({"update-index", "-z", "--index-info"}, entries);
    for (const std::string& path :
         split(repository.run({"ls-files", "-z", "--cached", "--others", "--exclude-standard"}),
               '\0')) {
      copy_from_checkout(path);
    }
    if (left_out.empty()) return;
    store_.complete("HEAD");
    std::string absent;
    for (const std::string& path : split(left_out, '\0')) {
      if (!fs::exists(fs::symlink_status(into_ / path))) absent += path + '\0';
    }
    git({"checkout-index", "--force", "-z", "--stdin"}, absent);
  }

  [[nodiscard]] std::vector<Submodule> submodules() const {
    std::vector<Submodule> found;
    for (const std::string& entry : split(git({"ls-files", "--stage", "-z"}), '\0')) {
      if (!entry.starts_with("160000 ")) continue;
      found.push_back({entry.substr(entry.find('\t') + 1), split(entry, ' ').at(1)});
    }
    return found;
  }

  /// Repositories that lie in the checkout, submodules or not.
  [[nodiscard]] std::set<std::string> nested() const {
    std::set<std::string> found;
    for (const std::string& path :
         split(Repository(store_.checkout)
                   .run({"ls-files", "-z", "--cached", "--others", "--exclude-standard"}),
               '\0')) {
      const fs::path from = store_.checkout / path;
      if (fs::is_directory(fs::symlink_status(from)) && fs::exists(from / ".git")) {
        found.insert(path.substr(0, path.find_last_not_of('/') + 1));
      }
    }
    return found;
  }

  /// Gives the files that stay pointers.
  [[nodiscard]] std::vector<fs::path> fill_large_files(
      const std::function<bool(const fs::path&)>& is_needed) const {
    const std::vector<std::string> large =
        split(git({"ls-files", "-z", "--", ":(attr:filter=lfs)"}), '\0');
    if (large.empty()) return {};
    const auto in_checkout = [&](const std::string& path) {
      return !store_.checkout.empty() && fs::is_regular_file(store_.checkout / path);
    };
    const auto filled_in_checkout = [&](const std::string& path) {
      return in_checkout(path) && pointer_in(store_.checkout / path).empty() &&
             !fs::is_empty(store_.checkout / path);
    };
    const bool checkout_fills = std::ranges::any_of(large, filled_in_checkout);
    const fs::path contents = contents_folder(store_);
    std::vector<fs::path> pointers;
    std::vector<std::string> to_fetch;
    for (const std::string& path : large) {
      if (pointer_in(into_ / path).empty()) continue;
      // What the clone happens to have may not decide, or the sides could be treated unalike.
      const bool wanted = in_checkout(path) ? filled_in_checkout(path) : checkout_fills;
      if (!wanted && !is_needed(into_ / path)) {
        pointers.push_back(into_ / path);
      } else if (!fill_from(contents, into_ / path)) {
        to_fetch.push_back(path);
      }
    }
    if (!to_fetch.empty()) fetch_large_files(to_fetch);
    return pointers;
  }

 private:
  std::string git(std::vector<std::string> arguments, std::string input = "",
                  bool with_lfs = false) const {
    for (const char* setting :
         {"core.splitIndex=false", "core.sparseCheckout=false", "core.hooksPath=/dev/null",
          "submodule.recurse=false", "filter.lfs.smudge=", "lfs.fetchinclude=", "lfs.fetchexclude=",
          with_lfs ? "filter.lfs.process=git-lfs filter-process" : "filter.lfs.process=",
          with_lfs ? "filter.lfs.required=true" : "filter.lfs.required=false"}) {
      arguments.insert(arguments.begin(), {"-c", setting});
    }
    return store_.run(arguments, {std::move(input),
                                  {{"GIT_INDEX_FILE", scratch_.path() / "index"},
                                   {"GIT_WORK_TREE", into_},
                                   {"GIT_LFS_SKIP_SMUDGE", "0"}}});
  }

  void copy_from_checkout(const std::string& path) const {
    const fs::file_status status = fs::symlink_status(store_.checkout / path);
    if ((fs::is_regular_file(status) || fs::is_symlink(status)) &&
        !fs::exists(fs::symlink_status(into_ / path))) {
      fs::create_directories((into_ / path).parent_path());
      fs::copy(store_.checkout / path, into_ / path, fs::copy_options::copy_symlinks);
    }
  }

  void fetch_large_files(const std::vector<std::string>& paths) const {
    for (const std::string& path : paths) fs::remove(into_ / path);
    try {
      git({"checkout-index", "--force", "-z", "--stdin"}, joined(paths, {"\0", 1}) + '\0', true);
      for (const std::string& path : paths) {
        if (!pointer_in(into_ / path).empty())
          throw std::runtime_error(path + " is still a pointer");
      }
    } catch (const std::runtime_error& error) {
      throw std::runtime_error(
          fmt::format("{} is in Git LFS, and fetching it failed ({}). That takes git-lfs, and a "
                      "token that can read the repository",
                      paths.front(), plain_text(error.what())));
    }
  }

  ObjectStore store_;
  fs::path into_;
  harness::Scratch scratch_;
};

class Export {
 public:
  explicit Export(fs::path root) : root_(std::move(root)) {}
  Export(const Export&) = delete;
  Export& operator=(const Export&) = delete;
  /// Half a tree could be taken for a whole one.
  ~Export() {
    std::error_code ignored;
    if (!whole_) fs::remove_all(root_, ignored);
  }

  void add_commit(const ObjectStore& store, const std::string& commit, const fs::path& into) {
    const Part& part = parts_.emplace_back(store, into);
    part.write_commit(commit);
    for (const Submodule& submodule : part.submodules()) add_submodule(part, submodule);
  }

  void add_working_tree(const fs::path& checkout, const fs::path& into) {
    const Part& part = parts_.emplace_back(ObjectStore::of_checkout(checkout), into);
    part.write_working_tree();
    const std::set<std::string> nested = part.nested();
    for (const std::string& path : nested) add_working_tree(checkout / path, into / path);
    for (const Submodule& submodule : part.submodules()) {
      if (!nested.contains(submodule.path)) add_submodule(part, submodule);
    }
  }

  /// Comes last, since a pattern may lead through links from one part into another.
  Pointers finish(const std::vector<Patterns>& needed) {
    std::optional<std::set<std::string>> reached;
    const auto is_needed = [&](const fs::path& file) {
      if (!reached) reached = reach_of(needed);
      return reached->contains(file.lexically_relative(root_));
    };
    Pointers pointers;
    for (const Part& part : parts_) {
      for (const fs::path& file : part.fill_large_files(is_needed)) {
        pointers.emplace(file.lexically_relative(root_), pointer_in(file));
      }
    }
    whole_ = true;
    return pointers;
  }

 private:
  void add_submodule(const Part& parent, const Submodule& submodule) {
    // Git itself leaves an entry that has no address an empty folder.
    if (const auto store = store_of(submodule, parent.store(), parent.into() / ".gitmodules",
                                    spares_.emplace_back().path())) {
      add_commit(*store, submodule.commit, parent.into() / submodule.path);
    }
  }

  [[nodiscard]] std::set<std::string> reach_of(const std::vector<Patterns>& needed) const {
    Listing all([&](const std::string& link) { return fs::read_symlink(root_ / link).string(); });
    for (const fs::directory_entry& entry : fs::recursive_directory_iterator(root_)) {
      if (!entry.is_symlink() && entry.is_directory()) continue;
      all.add(entry.path().lexically_relative(root_),
              entry.is_symlink() ? Listing::Kind::link : Listing::Kind::file);
    }
    std::set<std::string> paths;
    for (const Patterns& patterns : needed) paths.merge(all.reach(patterns).paths);
    return paths;
  }

  fs::path root_;
  std::list<harness::Scratch> spares_;
  std::list<Part> parts_;
  bool whole_ = false;
};

}  // namespace

Pointers export_commit(const Repository& repository, const std::string& commit,
                       const fs::path& into, const std::vector<Patterns>& needed) {
  Export made(into);
  made.add_commit(ObjectStore::of_checkout(repository.root()), commit, into);
  return made.finish(needed);
}

Pointers export_working_tree(const Repository& repository, const fs::path& into,
                             const std::vector<Patterns>& needed) {
  Export made(into);
  made.add_working_tree(repository.root(), into);
  return made.finish(needed);
}

std::vector<std::string> hash_files(const fs::path& folder, const std::vector<std::string>& files) {
  std::vector<std::string> arguments{"hash-object", "--no-filters", "--"};
  arguments.insert(arguments.end(), files.begin(), files.end());
  return split(Repository(folder).run(arguments), '\n');
}

}  // namespace kg::git
