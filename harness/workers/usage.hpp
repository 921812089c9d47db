#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace kg::harness {

/// What a kernel has used of its tree, from its import to its last call. Files are relative to it.
struct Usage {
  /// A Python file in digests, which comments and layout do not move.
  struct Outline {
    /// Of all that importing it does, short of calling its functions.
    std::string frame;
    /// The name and digest of each function that ran, or that code which ran could call.
    std::vector<std::pair<std::string, std::string>> used;
  };

  /// The Python files that ran.
  std::set<std::string> sources;
  /// For those of them that were named as changed.
  std::map<std::string, Outline> outlines;
  std::set<std::string> opened;
  /// The modules that its functions could still import, by the last part of their names.
  std::set<std::string> imports;
  bool runs_programs = false;
  /// By their full paths, from anywhere.
  std::vector<std::filesystem::path> libraries;
};

}  // namespace kg::harness
