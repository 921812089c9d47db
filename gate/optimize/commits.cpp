#include "gate/optimize/commits.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <charconv>
#include <cstdint>

#include "gate/support/text.hpp"
#include "harness/process/scratch.hpp"

namespace kg::optimize {
namespace {

/// A CI runner has no identity of its own.
harness::Environment missing_identity(const git::Repository& repository) {
  harness::Environment added;
  for (const std::string role : {"GIT_AUTHOR", "GIT_COMMITTER"}) {
    if (repository.attempt({"var", role + "_IDENT"}).code == 0) continue;
    added[role + "_NAME"] = "kernelgate";
    added[role + "_EMAIL"] = "kernelgate@localhost";
  }
  return added;
}

}  // namespace

std::optional<std::string> plain_file_mode(const git::Repository& repository,
                                           const std::string& commit, const std::string& file) {
  const std::string entry =
      repository.attempt_online({"--literal-pathspecs", "ls-tree", "-z", commit, "--", file})
          .output;
  if (!entry.starts_with("100") || !entry.ends_with('\t' + file + '\0')) return std::nullopt;
  return entry.substr(0, entry.find(' '));
}

std::string commit_replacement(const git::Repository& repository, const Replacement& replacement) {
  const auto& [parent, file, content, message] = replacement;
  const std::string mode = plain_file_mode(repository, parent, file).value_or("100644");
  const std::string blob =
      repository.line({"hash-object", "-w", "--no-filters", "--stdin"}, {.input = content});

  const harness::Scratch scratch;
  const git::Invocation own_index{.environment = {{"GIT_INDEX_FILE", scratch.path() / "index"}}};
  repository.run_online({"read-tree", parent}, own_index);
  repository.run({"update-index", "--cacheinfo", mode, blob, file}, own_index);
  const std::string tree = repository.line({"write-tree", "--missing-ok"}, own_index);
  return repository.line({"commit-tree", tree, "-p", parent},
                         {.input = message, .environment = missing_identity(repository)});
}

std::string next_branch(const git::Repository& repository, std::vector<std::string> also_taken) {
  constexpr std::string_view kPrefix = "/optimize-";
  const std::vector<std::string> known = split(
      repository.run({"for-each-ref", "--format=%(refname)", "refs/heads", "refs/remotes"}), '\n');
  also_taken.insert(also_taken.end(), known.begin(), known.end());
  std::uint64_t highest = 0;
  for (const std::string& ref : also_taken) {
    const std::size_t at = ref.find(kPrefix);
    if (at == std::string::npos) continue;
    std::uint32_t number = 0;
    std::from_chars(ref.data() + at + kPrefix.size(), ref.data() + ref.size(), number);
    highest = std::max<std::uint64_t>(highest, number);
  }
  return fmt::format("optimize-{}", highest + 1);
}

}  // namespace kg::optimize
