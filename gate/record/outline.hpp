#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <vector>

/// What a Python file defines, as its own interpreter parses it.
namespace kg::record {

/// A function, a method, or another statement outside them.
struct Definition {
  /// A class's header is a `value`. An `other` binds no name.
  enum class Kind { function, value, import, other };
  Kind kind = Kind::function;
  /// With its classes' before it: `Norm.forward`, and `Norm.` for an `other`.
  std::string name;
  int first = 0;
  int last = 0;
  /// Alike where only comments, layout, docstrings and annotations differ.
  std::string digest;
  std::set<std::string> mentions;
  std::set<std::string> decorators;
  std::string parameters;
};

using Outline = std::vector<Definition>;

/// By the file's path. A file that is not there has an empty one.
using Outlines = std::map<std::string, Outline>;
using Outliner = std::function<Outlines(const std::set<std::string>& paths)>;

/// One for each source. Throws if the interpreter does not run.
std::vector<Outline> outlines_of(const std::vector<std::string>& sources,
                                 const std::filesystem::path& python);

/// Of the files in a tree, each parsed once.
Outliner outliner_of(const std::filesystem::path& tree, const std::filesystem::path& python);

/// Empty if there is no such file.
std::string source_at(const std::filesystem::path& file);

/// By name, of all that bind it.
std::map<std::string, std::string> digests_in(const Outline& outline);

}  // namespace kg::record
