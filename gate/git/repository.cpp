#include "gate/git/repository.hpp"

#include <fmt/format.h>

#include <cstdlib>
#include <fstream>

#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"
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

std::vector<Login>& own_logins() {
  static std::vector<Login> logins;
  return logins;
}

std::string output_of(harness::Completed done, const std::vector<std::string>& arguments) {
  if (done.code == 0) return std::move(done.output);
  std::size_t verb = 0;
  while (arguments.at(verb) == "-c") verb += 2;
  throw std::runtime_error(
      fmt::format("git {} {}: {}", arguments.at(verb), done.ending, trimmed(done.errors)));
}

harness::Environment environment_with(const Login& settings) {
  harness::Environment environment;
  long count = std::strtol(harness::variable("GIT_CONFIG_COUNT").c_str(), nullptr, 10);
  for (const auto& [key, value] : settings) {
    environment[fmt::format("GIT_CONFIG_KEY_{}", count)] = key;
    environment[fmt::format("GIT_CONFIG_VALUE_{}", count++)] = value;
  }
  environment["GIT_CONFIG_COUNT"] = std::to_string(count);
  return environment;
}

}  // namespace

void set_logins(std::vector<Login> logins) { own_logins() = std::move(logins); }

Repository Repository::containing(const fs::path& folder) {
  const auto is_checkout = [](const fs::path& path) { return fs::exists(path / ".git"); };
  fs::path top = fs::absolute(folder);
  while (top.has_relative_path() && !is_checkout(top)) top = top.parent_path();
  // Asked without git, which such a job may still lack.
  if (!is_checkout(top) && !harness::variable("GITHUB_ACTIONS").empty()) {
    throw UsageError(
        fmt::format("{} is not in a git checkout. The job needs a checkout step. In a `container:` "
                    "job, install git before that step, which otherwise only unpacks an archive",
                    folder.string()));
  }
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
  return output_of(attempt(arguments, invocation), arguments);
}

harness::Completed Repository::attempt_with(const std::vector<Login>& logins,
                                            const std::vector<std::string>& arguments,
                                            const Invocation& invocation) const {
  std::optional<harness::Completed> first;
  for (const Login& login : logins) {
    Invocation logged_in = invocation;
    logged_in.environment.merge(environment_with(login));
    harness::Completed done = attempt(arguments, logged_in);
    if (done.code <= 0) return done;
    if (!first) first = std::move(done);
  }
  harness::Completed done = attempt(arguments, invocation);
  return done.code == 0 || !first ? done : *first;
}

harness::Completed Repository::attempt_online(const std::vector<std::string>& arguments,
                                              const Invocation& invocation) const {
  return attempt_with(own_logins(), arguments, invocation);
}

std::string Repository::run_online(const std::vector<std::string>& arguments,
                                   const Invocation& invocation) const {
  return output_of(attempt_online(arguments, invocation), arguments);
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
  const std::string normal = fs::path(path).lexically_normal();
  if (normal.empty() || normal.starts_with('/') || normal.starts_with("../")) return std::nullopt;
  // MODE TYPE ID, a tab and the path.
  const std::string entry = run_online({"ls-tree", "-z", "--full-tree", commit, "--", normal},
                                       {.environment = {{"GIT_LITERAL_PATHSPECS", "1"}}});
  const std::vector<std::string> words = split(entry.substr(0, entry.find('\t')), ' ');
  if (words.size() != 3 || words[1] != "blob" || normal == "." || normal.ends_with('/')) {
    return std::nullopt;
  }
  try {
    return run_online({"cat-file", "blob", words[2]});
  } catch (const std::runtime_error& error) {
    throw std::runtime_error(
        fmt::format("cannot read {} of commit {}: {}", path, short_commit(commit), error.what()));
  }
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
