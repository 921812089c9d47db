#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace kg::harness {

/// Lines from 1, by each file's path in its tree.
using Lines = std::map<std::string, std::set<int>>;
/// Stands for a source of compiled code, of which nothing finer is known than that it was read.
inline constexpr int kWholeFile = 0;

inline void add_lines(Lines& whole, const Lines& more) {
  for (const auto& [file, lines] : more) whole[file].insert(lines.begin(), lines.end());
}

/// What the change has made of head.
struct Watch {
  struct Statement {
    std::string file;
    /// It has run if Python reports any line from one to the other.
    int first = 0;
    int last = 0;
    /// The changed lines that it stands for.
    std::set<int> lines;
  };
  std::vector<Statement> statements;
  /// Of compiled code.
  std::set<std::string> sources;

  [[nodiscard]] std::set<std::string> python_files() const {
    std::set<std::string> files;
    for (const Statement& statement : statements) files.insert(statement.file);
    return files;
  }
  /// The changed lines that have run, if Python has reported these.
  [[nodiscard]] Lines changed_among(const Lines& reported) const {
    Lines found;
    for (const auto& [file, first, last, lines] : statements) {
      const auto of_file = reported.find(file);
      if (of_file == reported.end()) continue;
      if (of_file->second.lower_bound(first) == of_file->second.upper_bound(last)) continue;
      found[file].insert(lines.begin(), lines.end());
    }
    return found;
  }
};

}  // namespace kg::harness
