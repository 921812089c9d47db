#include "gate/optimize/audit.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/optimize/commits.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/text.hpp"

namespace kg::optimize {
namespace {

std::optional<std::string> run_named_in(const std::string& message) {
  const std::string label = fmt::format("{}: ", kRunTrailer);
  std::optional<std::string> id;
  for (const std::string& line : split(message, '\n')) {
    const std::size_t at = line.find(label);
    if (at == std::string::npos) continue;
    const std::string rest = line.substr(at + label.size());
    id = rest.substr(0, rest.find_first_of(" \r"));
  }
  return id;
}

std::string message_of(const git::Repository& repository, const std::string& commit) {
  return repository.run({"log", "-1", "--no-show-signature", "--format=%B", commit, "--"});
}

/// Other files that the run's own commit changes. A later commit may change what it likes.
std::vector<std::string> stowaways(const git::Repository& repository, const std::string& commit,
                                   const Transcript& transcript) {
  if (run_named_in(message_of(repository, commit)) != transcript.id) return {};
  std::vector<std::string> files = split(
      repository.run({"diff-tree", "-r", "-z", "--no-commit-id", "--name-only", commit}), '\0');
  std::erase(files, transcript.identity.file);
  return files;
}

bool is_ancestor(const git::Repository& repository, const std::string& older,
                 const std::string& commit) {
  const std::optional<std::string> found = repository.find_commit(older);
  return found && repository.attempt({"merge-base", "--is-ancestor", *found, commit}).code == 0;
}

}  // namespace

Audit audit(const git::Repository& repository, const std::string& commit,
            const Transcript& transcript) {
  const std::optional<Record> branch = transcript.find(Event::branch);
  if (!branch) {
    throw UsageError(
        fmt::format("run {} made no branch, so there is nothing to audit against", transcript.id));
  }
  const std::string& file = transcript.identity.file;
  const std::string origin = fmt::format("what {} wrote in rewrite {} of run {}",
                                         transcript.identity.model, branch->rewrite, transcript.id);
  const std::optional<std::string> written = transcript.code_of(branch->rewrite);
  if (!written) return {false, fmt::format("the log no longer holds {}", origin)};
  if (!plain_file_mode(repository, commit, file)) {
    return {false, fmt::format("{:.10} has no plain file {}", commit, file)};
  }
  const std::string committed = repository.read(commit, file).value_or("");
  if (committed != *written) {
    const auto differing = std::ranges::mismatch(committed, *written).in1;
    return {false, fmt::format("{} in {:.10} differs at byte {} (line {}) from {}", file, commit,
                               differing - committed.begin() + 1,
                               std::count(committed.begin(), differing, '\n') + 1, origin)};
  }
  if (const auto others = stowaways(repository, commit, transcript); !others.empty()) {
    return {false, fmt::format("{:.10} also changes {}, which the model did not write", commit,
                               others[0])};
  }
  return {true, fmt::format("all {} bytes of {} in {:.10} are {}", committed.size(), file, commit,
                            origin)};
}

Audit audit_against_any(const git::Repository& repository, const std::string& commit,
                        const std::vector<Transcript>& transcripts) {
  const std::string last_naming =
      repository.line({"rev-list", "-1", "--topo-order", "--fixed-strings",
                       fmt::format("--grep={}: ", kRunTrailer), commit, "--"});
  const std::optional<std::string> named =
      last_naming.empty() ? std::nullopt : run_named_in(message_of(repository, last_naming));

  std::optional<Audit> newest;
  for (const Transcript& transcript : transcripts) {
    const std::string& start = transcript.identity.commit;
    const bool is_named = named == transcript.id;
    const bool began_since = is_ancestor(repository, start, commit) &&
                             (!named || is_ancestor(repository, last_naming, start));
    if (!transcript.find(Event::branch) || !(is_named || began_since)) continue;
    Audit result = audit(repository, commit, transcript);
    if (result.passed) return result;
    if (!newest || is_named) newest = result;
  }
  if (newest) return *newest;
  throw UsageError(
      named ? fmt::format("the log of run {} is not in this clone; pass it with --log", *named)
            : fmt::format("no run in this clone led to {:.10}; name a commit from `kernelgate "
                          "optimize`, or pass its run log with --log",
                          commit));
}

}  // namespace kg::optimize
