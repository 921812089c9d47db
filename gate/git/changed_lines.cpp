#include "gate/git/changed_lines.hpp"

#include <algorithm>

#include "gate/support/files.hpp"
#include "harness/process/scratch.hpp"

namespace kg::git {
namespace {

constexpr std::size_t kMostSourceBytes = std::size_t{256} << 20;

/// `-3,2` or `+7`.
LineRun run_in(const std::string& word) {
  const std::size_t comma = word.find(',');
  const int count = comma == std::string::npos ? 1 : std::stoi(word.substr(comma + 1));
  return {std::stoi(word.substr(1)) + (count == 0 ? 1 : 0), count};
}

/// One side of a line of `git diff --raw`. An id of zeros stands for what is on the disk.
FileVersion version_of(const Repository& repository, const std::string& path,
                       const std::string& mode, const std::string& id) {
  if (!mode.starts_with("100")) return {};
  if (id.find_first_not_of('0') != std::string::npos) {
    return {path, repository.run_online({"cat-file", "blob", id})};
  }
  const std::filesystem::path file = repository.root() / path;
  if (!is_regular_file(symlink_status(file))) return {};
  return {path, read_file(file, kMostSourceBytes)};
}

}  // namespace

ChangedFile compared(FileVersion base, FileVersion head) {
  ChangedFile file{std::move(base), std::move(head)};
  if (file.base.text == file.head.text) return file;
  const harness::Scratch folder;
  write_file(folder.path() / "base", file.base.text);
  write_file(folder.path() / "head", file.head.text);
  const harness::Completed done =
      Repository(folder.path())
          .attempt({"diff", "--no-index", "--no-ext-diff", "--no-textconv", "--no-color", "--text",
                    "--unified=0", "--inter-hunk-context=0", "--diff-algorithm=histogram",
                    "--ignore-cr-at-eol", "base", "head"},
                   {.environment = {{"GIT_DIFF_OPTS", ""}}});
  if (done.code != 0 && done.code != 1) {
    throw std::runtime_error("git diff " + done.ending + ": " + done.errors);
  }
  const auto mark = [](const LineRun& run, FileVersion& version) {
    for (int line = 0; line < run.count; ++line) version.lines.insert(run.first + line);
  };
  for (const std::string& line : split(done.output, '\n')) {
    if (!line.starts_with("@@ ")) continue;
    const std::vector<std::string> words = split(line, ' ');
    const Hunk& hunk = file.hunks.emplace_back(Hunk{run_in(words.at(1)), run_in(words.at(2))});
    mark(hunk.base, file.base);
    mark(hunk.head, file.head);
  }
  return file;
}

std::vector<ChangedFile> changed_lines(const Repository& repository, const std::string& base,
                                       const std::string& head,
                                       const std::function<bool(const std::string&)>& wanted) {
  std::vector<std::string> command{
      head.empty() ? "diff-index" : "diff-tree", "-r", "-z", "--raw", "--find-renames", base};
  if (!head.empty()) command.push_back(head);
  std::vector<ChangedFile> files;
  const std::vector<std::string> fields = split(repository.run_online(command), '\0');
  for (std::size_t next = 0; next < fields.size();) {
    // Both modes, both ids and a letter. Then one path, or two for a file that was moved.
    const std::vector<std::string> words = split(fields[next++].substr(1), ' ');
    const std::string& before = fields.at(next++);
    const std::string& after = words.at(4).starts_with('R') ? fields.at(next++) : before;
    if (!wanted(before) && !wanted(after)) continue;
    files.push_back({version_of(repository, before, words[0], words[2]),
                     version_of(repository, after, words[1], words[3])});
  }
  const std::string untracked =
      head.empty() ? repository.run({"ls-files", "-z", "--others", "--exclude-standard"}) : "";
  for (const std::string& path : split(untracked, '\0')) {
    if (!wanted(path)) continue;
    // Git takes a file that has left the index for a deleted one.
    const auto known = std::ranges::find_if(files, [&](const ChangedFile& file) {
      return file.base.path == path && file.head.path.empty();
    });
    (known != files.end() ? *known : files.emplace_back()).head =
        version_of(repository, path, "100644", "0");
  }
  for (ChangedFile& file : files) file = compared(std::move(file.base), std::move(file.head));
  std::erase_if(files, [](const ChangedFile& file) { return file.hunks.empty(); });
  return files;
}

bool is_test_file(std::string_view path) {
  const std::filesystem::path file(path);
  const std::string stem = file.stem();
  const auto holds_tests = [](const std::filesystem::path& folder) {
    return folder == "test" || folder == "tests";
  };
  return stem == "conftest" || stem == "tests" || stem.starts_with("test_") ||
         stem.ends_with("_test") || std::ranges::any_of(file.parent_path(), holds_tests);
}

}  // namespace kg::git
