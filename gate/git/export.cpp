#include "gate/git/export.hpp"

#include <fmt/format.h>

#include "gate/support/text.hpp"
#include "harness/process/scratch.hpp"

namespace kg::git {
namespace {

namespace fs = std::filesystem;

constexpr std::string_view kSubmoduleMode = "160000 ";

/// Where commits can be found. The checkout and the address may be missing.
struct Store {
  fs::path git_folder;
  fs::path checkout;
  std::string url;
};

harness::Completed ask(const Store& store, const std::vector<std::string>& arguments,
                       harness::Environment environment = {}) {
  environment["GIT_DIR"] = store.git_folder;
  environment.try_emplace("GIT_WORK_TREE", store.git_folder);
  return Repository(environment["GIT_WORK_TREE"]).attempt(arguments, {.environment = environment});
}

std::string first_line(const harness::Completed& done) {
  return done.output.substr(0, done.output.find('\n'));
}

Store store_of(const fs::path& checkout) {
  const Repository repository(checkout);
  return {repository.line({"rev-parse", "--absolute-git-dir"}), checkout,
          first_line(repository.attempt({"config", "remote.origin.url"}))};
}

std::string resolved_url(std::string parent, std::string url) {
  if (!url.starts_with("./") && !url.starts_with("../")) return url;
  char separator = '/';
  while (parent.ends_with('/')) parent.pop_back();
  for (; url.starts_with("./") || url.starts_with("../"); url.erase(0, url.find('/') + 1)) {
    const std::size_t cut = parent.find_last_of("/:");
    if (url.starts_with("./") || cut == parent.npos) continue;
    separator = parent[cut];
    parent.erase(cut);
  }
  return parent + separator + url;
}

void export_from(const Store& store, const std::string& commit, const fs::path& into);

/// From the checkout's copy of the submodule if that has the commit, else from its address.
void export_submodule(const Store& parent, const fs::path& parent_tree, const std::string& path,
                      const std::string& commit) {
  const std::string list = parent_tree / ".gitmodules";
  const std::string key =
      first_line(ask(parent, {"config", "--file", list, "--name-only", "--fixed-value",
                              "--get-regexp", R"(^submodule\..*\.path$)", path}));
  const std::string section = key.substr(0, key.rfind('.'));
  const std::string name = section.substr(section.find('.') + 1);
  Store store{.checkout = parent.checkout.empty() ? fs::path() : parent.checkout / path};
  store.url = first_line(ask(parent, {"config", section + ".url"}));
  // An address that only the change itself gives may not be a local path or a command.
  const bool users_own = !store.url.empty();
  if (!users_own) {
    store.url = resolved_url(parent.url,
                             first_line(ask(parent, {"config", "--file", list, section + ".url"})));
  }

  std::vector<fs::path> folders;
  if (!store.checkout.empty() && fs::exists(store.checkout / ".git")) {
    folders.push_back(store_of(store.checkout).git_folder);
  }
  if (!key.empty() && name.find("..") == name.npos)
    folders.push_back(parent.git_folder / "modules" / name);
  for (const fs::path& folder : folders) {
    store.git_folder = folder;
    if (fs::exists(folder) && ask(store, {"cat-file", "-e", commit + "^{commit}"}).code == 0) {
      export_from(store, commit, parent_tree / path);
      return;
    }
  }
  // Git itself leaves such an entry an empty folder.
  if (key.empty()) return;

  const harness::Scratch fetched;
  store.git_folder = fetched.path();
  Repository(fetched.path()).run({"init", "--quiet", "--bare"});
  const harness::Environment trust{{"GIT_PROTOCOL_FROM_USER", users_own ? "1" : "0"}};
  harness::Completed done =
      ask(store, {"fetch", "--quiet", "--depth=1", "--", store.url, commit}, trust);
  if (done.code != 0) {
    done = ask(store, {"fetch", "--quiet", "--", store.url, "+refs/heads/*:refs/remotes/all/*"},
               trust);
  }
  if (ask(store, {"cat-file", "-e", commit + "^{commit}"}).code != 0) {
    throw std::runtime_error(fmt::format(
        "commit {} of the submodule {} is not here and could not be fetched; run `git submodule "
        "update --init --recursive`, and fetch that commit inside it",
        commit, path));
  }
  export_from(store, commit, parent_tree / path);
}

void export_from(const Store& store, const std::string& commit, const fs::path& into) {
  fs::create_directories(into);
  // An index of our own: unlike `git archive`, it keeps the files marked export-ignore.
  const harness::Scratch scratch;
  const auto git = [&](std::vector<std::string> arguments) {
    const std::string verb = arguments.front();
    arguments.insert(arguments.begin(),
                     {"-c", "core.splitIndex=false", "-c", "core.sparseCheckout=false", "-c",
                      "core.hooksPath=/dev/null", "-c", "submodule.recurse=false"});
    harness::Completed done = ask(
        store, arguments, {{"GIT_INDEX_FILE", scratch.path() / "index"}, {"GIT_WORK_TREE", into}});
    if (done.code != 0)
      throw std::runtime_error(fmt::format("git {} {}: {}", verb, done.ending, done.errors));
    return std::move(done.output);
  };
  git({"read-tree", commit});
  git({"checkout-index", "--all", "--force"});
  for (const std::string& entry : split(git({"ls-files", "--stage", "-z"}), '\0')) {
    if (entry.starts_with(kSubmoduleMode)) {
      export_submodule(store, into, entry.substr(entry.find('\t') + 1), split(entry, ' ').at(1));
    }
  }
}

}  // namespace

void export_commit(const Repository& repository, const std::string& commit, const fs::path& into) {
  export_from(store_of(repository.root()), commit, into);
}

void export_working_tree(const Repository& repository, const fs::path& into) {
  fs::create_directories(into);
  const std::string listed =
      repository.run({"ls-files", "-z", "--cached", "--others", "--exclude-standard"});
  for (const std::string& path : split(listed, '\0')) {
    const fs::path from = repository.root() / path;
    const fs::file_status status = fs::symlink_status(from);
    if (fs::is_directory(status) && fs::exists(from / ".git")) {
      export_working_tree(Repository(from), into / path);
    } else if ((fs::is_regular_file(status) || fs::is_symlink(status)) &&
               !fs::exists(fs::symlink_status(into / path))) {
      fs::create_directories((into / path).parent_path());
      fs::copy(from, into / path, fs::copy_options::copy_symlinks);
    }
  }
  for (const std::string& entry : split(repository.run({"ls-files", "--stage", "-z"}), '\0')) {
    const std::string path = entry.substr(entry.find('\t') + 1);
    if (entry.starts_with(kSubmoduleMode) && !fs::exists(repository.root() / path / ".git")) {
      export_submodule(store_of(repository.root()), into, path, split(entry, ' ').at(1));
    }
  }
}

bool differs(const Repository& repository, const std::string& base, const std::string& head,
             const std::vector<std::string>& pathspecs) {
  const auto lists_any = [&](std::vector<std::string> arguments) {
    arguments.emplace_back("--");
    arguments.insert(arguments.end(), pathspecs.begin(), pathspecs.end());
    return !repository.run(arguments).empty();
  };
  if (!head.empty())
    return lists_any({"diff-tree", "-r", "--name-only", "--ignore-submodules=none", base, head});
  // A patch is empty for a file that was only touched, where a list of names would not be.
  return lists_any({"diff-index", "--patch", "--ignore-submodules=none", base}) ||
         lists_any({"ls-files", "--others", "--exclude-standard"});
}

std::vector<std::string> changed_files(const Repository& repository, const std::string& base,
                                       const std::string& head) {
  if (!head.empty()) {
    return split(repository.run({"diff-tree", "-r", "-z", "--name-only", base, head}), '\0');
  }
  return split(repository.run({"diff-index", "-z", "--name-only", base, "--"}) +
                   repository.run({"ls-files", "-z", "--others", "--exclude-standard"}),
               '\0');
}

std::vector<std::string> hash_files(const fs::path& folder, const std::vector<std::string>& files) {
  std::vector<std::string> arguments{"hash-object", "--no-filters", "--"};
  arguments.insert(arguments.end(), files.begin(), files.end());
  return split(Repository(folder).run(arguments), '\n');
}

}  // namespace kg::git
