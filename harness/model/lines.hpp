#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

namespace kg::harness {

/// Lines from 1, by each file's path in its tree.
using Lines = std::map<std::string, std::set<int>>;

/// Python reports a statement at any of its lines, so it has run if one of them has.
struct WatchedStatement {
  std::string file;
  int first = 0;
  int last = 0;

  [[nodiscard]] bool is_among(const Lines& ran) const {
    const auto lines = ran.find(file);
    if (lines == ran.end()) return false;
    const auto line = lines->second.lower_bound(first);
    return line != lines->second.end() && *line <= last;
  }
};

/// The changed statements of head.
using Watch = std::vector<WatchedStatement>;

inline void add_lines(Lines& whole, const Lines& more) {
  for (const auto& [file, lines] : more) whole[file].insert(lines.begin(), lines.end());
}

}  // namespace kg::harness
