#pragma once

#include <filesystem>
#include <map>
#include <set>
#include <string>
#include <vector>

namespace kg::harness {

/// What a kernel has used of its tree, from its import to its last call. Files are relative to it.
struct TreeUsage {
  /// A Python file in digests, which comments and layout do not move.
  struct Outline {
    /// Of all that importing it does, short of calling its functions.
    std::string frame;
    /// The name and digest of each function that ran, or that a later call could run.
    std::vector<std::pair<std::string, std::string>> used;
  };

  /// The Python files that ran.
  std::set<std::string> sources;
  /// For those of them that were named as changed.
  std::map<std::string, Outline> outlines;
  std::set<std::string> opened;
  /// Whether it could run code that none of its names leads to: a program, a text, a module or a
  /// library that is not loaded yet.
  bool open_ended = false;
  /// Whether its code could open more files than it has.
  bool opens_files = false;
  /// By their full paths, from anywhere.
  std::vector<std::filesystem::path> libraries;
};

}  // namespace kg::harness
