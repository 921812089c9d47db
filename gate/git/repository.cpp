#include "gate/git/repository.hpp"

#include <fmt/format.h>

#include <fstream>

#include "gate/support/errors.hpp"
#include "harness/process/scratch.hpp"

namespace kg::git {
namespace {

namespace fs = std::filesystem;

std::string trimmed(std::string text) {
  text.erase(text.find_last_not_of("\r\n") + 1);
  return text;
}

std::string quoted_for_config(const std::string& text) {
  std::ostringstream out;
  out << std::quoted(text);
  return out.str();
}

/// In a container the workspace often belongs to another user. Older gits take `safe.directory`
/// from the system's or the user's config alone, so this stands in for the system's and includes
/// it.
const fs::path& trusting_config() {
  static const harness::Scratch folder;
  static const fs::path file = [] {
    const std::string system = harness::variable("GIT_CONFIG_SYSTEM");
    fs::path path = folder.path() / "gitconfig";
    std::ofstream out(path);
    if (harness::variable("GIT_CONFIG_NOSYSTEM").empty()) {
      out << "[include]\npath = " << quoted_for_config(system.empty() ? "/etc/gitconfig" : system);
    }
    out << "\n[safe]\ndirectory = *\n";
    return path;
  }();
  return file;
}

}  // namespace

Repository Repository::containing(const fs::path& folder) {
  const harness::Completed found = Repository(folder).attempt({"rev-parse", "--show-toplevel"});
  if (found.code != 0) {
    throw UsageError(fmt::format(
        "{} is not in a git checkout; run this in one, or gate two files with `kernelgate compare`",
        folder.string()));
  }
  return Repository(trimmed(found.output));
}

harness::Completed Repository::attempt(const std::vector<std::string>& arguments,
                                       const Invocation& invocation) const {
  harness::Command command{.arguments = {"git", "-c", "core.fsmonitor=false"}, .folder = root_};
  command.arguments.insert(command.arguments.end(), arguments.begin(), arguments.end());
  // A hook's variables would point every repository at the one that ran the hook.
  for (const char* name : {"GIT_DIR", "GIT_WORK_TREE", "GIT_INDEX_FILE", "GIT_CONFIG_NOSYSTEM"}) {
    command.environment.erase(name);
  }
  command.environment["GIT_CONFIG_SYSTEM"] = trusting_config();
  command.environment["GIT_OPTIONAL_LOCKS"] = "0";
  command.environment["GIT_TERMINAL_PROMPT"] = "0";
  command.environment["LC_ALL"] = "C";
  for (const auto& [name, value] : invocation.environment) command.environment[name] = value;
  return harness::run(command, {.input = invocation.input});
}

std::string Repository::run(const std::vector<std::string>& arguments,
                            const Invocation& invocation) const {
  harness::Completed done = attempt(arguments, invocation);
  if (done.code != 0) {
    throw std::runtime_error(
        fmt::format("git {} {}: {}", arguments.at(0), done.ending, trimmed(done.errors)));
  }
  return std::move(done.output);
}

std::string Repository::line(const std::vector<std::string>& arguments,
                             const Invocation& invocation) const {
  return trimmed(run(arguments, invocation));
}

std::optional<std::string> Repository::find_commit(const std::string& revision) const {
  const harness::Completed found =
      attempt({"rev-parse", "--verify", "--quiet", "--end-of-options", revision + "^{commit}"});
  if (found.code != 0) return std::nullopt;
  return trimmed(found.output);
}

std::string Repository::commit(const std::string& revision) const {
  if (auto found = find_commit(revision)) return *found;
  throw UsageError(fmt::format(
      "\"{}\" is not a commit in this repository; check its spelling, or `git fetch` it",
      revision));
}

std::optional<std::string> Repository::read(const std::string& commit,
                                            const std::string& path) const {
  harness::Completed found = attempt({"cat-file", "blob", commit + ":" + path});
  if (found.code != 0) return std::nullopt;
  return std::move(found.output);
}

std::optional<std::string> Repository::default_branch() const {
  const std::string remote_head =
      trimmed(attempt({"symbolic-ref", "--quiet", "--short", "refs/remotes/origin/HEAD"}).output);
  const std::string configured = trimmed(attempt({"config", "init.defaultBranch"}).output);
  for (const std::string& name : std::vector<std::string>{
           remote_head, "origin/main", "origin/master", "main", "master", configured, "trunk"}) {
    if (!name.empty() && find_commit(name)) return name;
  }
  return std::nullopt;
}

}  // namespace kg::git
