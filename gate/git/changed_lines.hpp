#pragma once

#include <functional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "gate/git/repository.hpp"

namespace kg::git {

/// Lines count from 1. Where `count` is 0, `first` is the line that follows the gap.
struct LineRun {
  int first = 1;
  int count = 0;
  bool operator==(const LineRun&) const = default;
};

/// Base's lines gave way to head's.
struct Hunk {
  LineRun base;
  LineRun head;
  bool operator==(const Hunk&) const = default;
};

struct FileVersion {
  /// From the repository's root. Empty on the side that has no such file.
  std::string path;
  std::string text;
  /// Those that the other side lacks.
  std::set<int> lines;
};

struct ChangedFile {
  /// Their paths differ where the file was moved.
  FileVersion base;
  FileVersion head;
  std::vector<Hunk> hunks;
};

/// Fills in the hunks and the lines, from the two texts.
ChangedFile compared(FileVersion base, FileVersion head);

/// The plain files whose text differs, of those whose path on either side is `wanted`. An empty
/// `head` is the working tree, with its untracked files. Links and submodules are left out.
std::vector<ChangedFile> changed_lines(const Repository& repository, const std::string& base,
                                       const std::string& head,
                                       const std::function<bool(const std::string&)>& wanted);

/// Whether it is named or placed as pytest's and unittest's tests are.
bool is_test_file(std::string_view path);

}  // namespace kg::git
