#include "gate/git/objects.hpp"

#include <fmt/format.h>

#include "gate/support/format.hpp"

namespace kg::git {
namespace {

Repository point_at(const ObjectStore& store, Invocation& invocation) {
  invocation.environment["GIT_DIR"] = store.git_folder;
  invocation.environment.try_emplace("GIT_WORK_TREE", store.git_folder);
  return Repository(invocation.environment["GIT_WORK_TREE"]);
}

/// The remote that a partial clone fetches from, or empty.
std::string promisor_of(const ObjectStore& store) {
  const std::string key =
      store.config({"--name-only", "--get-regexp", R"(^remote\..*\.promisor$)", "true"});
  if (key.empty()) return store.config({"extensions.partialClone"});
  return key.substr(key.find('.') + 1, key.rfind('.') - key.find('.') - 1);
}

}  // namespace

ObjectStore ObjectStore::of_checkout(const std::filesystem::path& checkout) {
  ObjectStore store{Repository(checkout).line({"rev-parse", "--absolute-git-dir"}), checkout};
  store.url = store.config({"remote.origin.url"});
  return store;
}

harness::Completed ObjectStore::attempt(const std::vector<std::string>& arguments,
                                        Invocation invocation) const {
  const Repository repository = point_at(*this, invocation);
  return repository.attempt_online(arguments, invocation);
}

std::string ObjectStore::run(const std::vector<std::string>& arguments,
                             Invocation invocation) const {
  const Repository repository = point_at(*this, invocation);
  return repository.run_online(arguments, invocation);
}

std::string ObjectStore::config(std::vector<std::string> arguments) const {
  Invocation invocation;
  const Repository repository = point_at(*this, invocation);
  arguments.insert(arguments.begin(), "config");
  const std::string output = repository.attempt(arguments, invocation).output;
  return output.substr(0, output.find('\n'));
}

bool ObjectStore::has_commit(const std::string& commit) const {
  return attempt({"cat-file", "-e", commit + "^{commit}"}).code == 0;
}

void ObjectStore::complete(const std::string& commit) const {
  const std::string remote = promisor_of(*this);
  if (remote.empty()) return;
  // A clone without trees learns of its files only once it has those.
  for (int round = 0; round < 2; ++round) {
    std::string missing;
    for (const std::string& line :
         split(run({"rev-list", "--objects", "--missing=print", "--no-walk", commit}), '\n')) {
      if (line.starts_with('?')) missing += line.substr(1) + '\n';
    }
    if (missing.empty()) return;
    const harness::Completed done =
        attempt({"-c", "fetch.negotiationAlgorithm=noop", "fetch", "--quiet", "--no-tags",
                 "--no-write-fetch-head", "--no-auto-gc", "--no-recurse-submodules",
                 "--filter=blob:none", "--stdin", "--", remote},
                // The remote's address may be relative to the checkout.
                {missing, {{"GIT_WORK_TREE", checkout.empty() ? git_folder : checkout}}});
    if (done.code != 0) {
      throw std::runtime_error(fmt::format(
          "this partial clone lacks files of commit {}, and fetching them failed ({}). Give the "
          "job a token that can read the repository, or check out without a filter",
          short_commit(commit), plain_text(done.errors)));
    }
  }
}

}  // namespace kg::git
