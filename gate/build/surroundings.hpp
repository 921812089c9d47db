#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "harness/process/environment.hpp"

namespace kg::build {

/// What lies outside a tree and may go into its build: the programs on PATH, the installed
/// packages, and every file that the build's command, variables or files name.
class Surroundings {
 public:
  /// Nothing below `own` is outside.
  explicit Surroundings(std::vector<std::filesystem::path> own) : own_(std::move(own)) {}

  void add_tools(const std::string& command, const harness::Environment& environment);
  /// The paths in one of the tree's files, as CMake's cache or a list of headers has them.
  void add_named_in(std::string_view contents) { scan(contents, false); }

  /// A text for is_unchanged(). Nothing if there is too much to watch, or if any of it was written
  /// after `began`: a later run would lack what a build put there.
  [[nodiscard]] std::optional<std::string> describe(std::filesystem::file_time_type began) const;
  static bool is_unchanged(const std::string& description);

  /// How much of a folder counts.
  enum class Depth { names, files, everything };

 private:
  /// With `whole`, every path counts, even a folder or one that leads nowhere yet.
  void scan(std::string_view text, bool whole);
  void add(const std::filesystem::path& path, Depth depth);
  void add_folder(const std::filesystem::path& folder);

  std::vector<std::filesystem::path> own_;
  std::map<std::string, Depth> watched_;
  std::set<std::string, std::less<>> scanned_;
  /// What the build appends to is its log, and no part of it.
  std::set<std::string> logs_;
};

}  // namespace kg::build
