#include "gate/git/submodule.hpp"

#include <fmt/format.h>

namespace kg::git {
namespace {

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

void fetch_into(const ObjectStore& store, const Submodule& submodule, bool users_own_address) {
  constexpr std::size_t kSha1Digits = 40;
  Repository(store.git_folder)
      .run({"init", "--quiet", "--bare",
            submodule.commit.size() == kSha1Digits ? "--object-format=sha1"
                                                   : "--object-format=sha256"});
  // Git LFS finds its server by the remote.
  store.run({"config", "--", "remote.origin.url", store.url});
  // An address that only the change itself gives may not be a local path or a command.
  const Invocation trust{
      .environment = {{"GIT_PROTOCOL_FROM_USER", users_own_address ? "1" : "0"}}};
  const harness::Completed by_id =
      store.attempt({"fetch", "--quiet", "--depth=1", "--", store.url, submodule.commit}, trust);
  if (by_id.code != 0) {
    std::ignore = store.attempt(
        {"fetch", "--quiet", "--", store.url, "+refs/heads/*:refs/remotes/all/*"}, trust);
  }
  if (store.has_commit(submodule.commit)) return;
  throw std::runtime_error(fmt::format(
      "commit {} of the submodule {} is not here, and fetching it failed ({}). In CI, give the job "
      "a token that can read it; elsewhere run `git submodule update --init --recursive`, and "
      "fetch that commit inside it",
      submodule.commit, submodule.path, plain_text(by_id.errors)));
}

}  // namespace

std::optional<ObjectStore> store_of(const Submodule& submodule, const ObjectStore& parent,
                                    const std::filesystem::path& modules,
                                    const std::filesystem::path& spare) {
  namespace fs = std::filesystem;
  const std::string key =
      parent.config({"--file", modules, "--name-only", "--fixed-value", "--get-regexp",
                     R"(^submodule\..*\.path$)", submodule.path});
  const std::string section = key.substr(0, key.rfind('.'));
  const std::string name = section.substr(section.find('.') + 1);
  ObjectStore store{
      .checkout = parent.checkout.empty() ? fs::path() : parent.checkout / submodule.path,
      .url = parent.config({section + ".url"})};
  const bool users_own_address = !store.url.empty();
  if (!users_own_address) {
    store.url = resolved_url(parent.url, parent.config({"--file", modules, section + ".url"}));
  }

  std::vector<fs::path> folders;
  if (!store.checkout.empty() && fs::exists(store.checkout / ".git")) {
    folders.push_back(ObjectStore::of_checkout(store.checkout).git_folder);
  }
  if (!key.empty() && name.find("..") == name.npos) {
    folders.push_back(parent.git_folder / "modules" / name);
  }
  for (const fs::path& folder : folders) {
    store.git_folder = folder;
    if (fs::exists(folder) && store.has_commit(submodule.commit)) return store;
  }
  if (key.empty()) return std::nullopt;
  store.git_folder = spare;
  fetch_into(store, submodule, users_own_address);
  return store;
}

}  // namespace kg::git
