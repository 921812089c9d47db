#pragma once

#include <filesystem>
#include <map>
#include <optional>
#include <set>

#include "harness/process/descriptor.hpp"
#include "harness/process/files.hpp"

namespace kg::harness {

/// What a run used of the folders that are one side's own. Paths are relative to `root`.
struct OpenedFiles {
  std::filesystem::path root;
  /// The files that it ran, loaded or read, and the folders that it listed. Not those it made.
  std::set<std::filesystem::path> paths;
  /// Every symbolic link, used or not, since following one leaves no trace.
  std::map<std::filesystem::path, std::filesystem::path> links;
};

/// Whether two runs had the same programs and data, byte for byte.
bool same_bytes(const OpenedFiles& one, const OpenedFiles& other);

/// Watches what any process opens under `root`, and under `more`.
class OpenWatch {
 public:
  OpenWatch(const std::filesystem::path& root, const std::filesystem::path& more);

  /// Nothing if the system could not watch it all.
  std::optional<OpenedFiles> finish();

 private:
  OpenedFiles found_;
  Descriptor events_;
  /// By the number of their watch.
  std::map<int, std::filesystem::path> folders_;
  bool complete_ = false;
};

}  // namespace kg::harness
