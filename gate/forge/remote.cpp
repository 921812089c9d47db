#include "gate/forge/remote.hpp"

#include <fmt/format.h>

#include "gate/forge/event.hpp"
#include "gate/support/format.hpp"
#include "gate/support/text.hpp"

namespace kg::forge {
namespace {

std::string reason_of(const harness::Completed& done) {
  return plain_text(done.errors.empty() ? "git " + done.ending : done.errors);
}

std::string first_word(const std::string& output) {
  return output.substr(0, output.find_first_of("\t\n "));
}

}  // namespace

harness::Completed Remote::attempt(const std::vector<std::string>& arguments) const {
  harness::Completed done = repository_.attempt_with(logins_to(site_), arguments);
  done.errors = redacted(std::move(done.errors), site_);
  return done;
}

bool Remote::shallow() const {
  return repository_.line({"rev-parse", "--is-shallow-repository"}) == "true";
}

harness::Completed Remote::fetch(const std::string& depth,
                                 const std::vector<std::string>& commits) const {
  std::vector<std::string> arguments{"fetch",        "--quiet",
                                     "--no-tags",    "--no-write-fetch-head",
                                     "--no-auto-gc", "--no-recurse-submodules"};
  // A depth would cut a complete clone's history short.
  if (shallow()) arguments.push_back(depth);
  arguments.emplace_back("origin");
  arguments.insert(arguments.end(), commits.begin(), commits.end());
  return attempt(arguments);
}

bool Remote::obtain(const std::string& commit) const {
  return is_commit_id(commit) &&
         (repository_.find_commit(commit) || fetch("--depth=1", {commit}).code == 0);
}

void Remote::require(const std::string& commit) const {
  if (repository_.find_commit(commit)) return;
  const harness::Completed done = fetch("--depth=1", {commit});
  if (done.code == 0) return;
  throw std::runtime_error(fmt::format(
      "commit {} is not in this clone, and fetching it from origin failed ({}). Check out the "
      "whole "
      "history (`fetch-depth: 0`, `GIT_DEPTH: 0`), or give the job a token that can read the "
      "repository",
      commit, reason_of(done)));
}

std::optional<std::string> Remote::tip_of(const std::string& branch) const {
  if (branch.empty()) return std::nullopt;
  std::string tip = first_word(attempt({"ls-remote", "origin", "refs/heads/" + branch}).output);
  if (obtain(tip)) return tip;
  if (auto seen = repository_.find_commit("refs/remotes/origin/" + branch)) return seen;
  return repository_.find_commit("refs/heads/" + branch);
}

std::optional<std::string> Remote::merge_base(const std::string& one,
                                              const std::string& other) const {
  const std::vector<std::string> steps{"--deepen=32", "--deepen=512", "--unshallow"};
  for (std::size_t step = 0;; ++step) {
    std::string found = first_word(repository_.attempt({"merge-base", one, other}).output);
    // A cut between either commit and this ancestor could hide a later one.
    const bool sure =
        !found.empty() &&
        repository_.line({"rev-list", "--max-parents=0", one, other, "^" + found}).empty();
    if (sure || step == steps.size() || !shallow()) {
      return found.empty() ? std::nullopt : std::optional(found);
    }
    const harness::Completed deepened = fetch(steps[step], {one, other});
    if (deepened.code == 0) continue;
    if (!found.empty()) return found;
    throw std::runtime_error(fmt::format(
        "this clone is too shallow to hold a merge base, and deepening it failed ({}). Check out "
        "the whole history (`fetch-depth: 0`, `GIT_DEPTH: 0`), or give --base",
        reason_of(deepened)));
  }
}

std::vector<std::string> Remote::parents_of(const std::string& commit) const {
  constexpr std::string_view kField = "parent ";
  const std::string object = repository_.run({"cat-file", "commit", commit});
  std::vector<std::string> parents;
  for (const std::string& line : split(object.substr(0, object.find("\n\n")), '\n')) {
    if (line.starts_with(kField)) parents.push_back(line.substr(kField.size()));
  }
  return parents;
}

void Remote::push(const std::string& commit, const std::string& branch) const {
  const harness::Completed done =
      attempt({"push", "--quiet", "origin", fmt::format("{}:refs/heads/{}", commit, branch)});
  if (done.code == 0) return;
  throw std::runtime_error(fmt::format(
      "could not push {} to origin ({}). The branch must be new there, and the token needs {}",
      plain_text(branch), reason_of(done),
      site_.service == Service::gitlab ? "the `api` scope and the Developer role"
                                       : "`contents: write`"));
}

}  // namespace kg::forge
