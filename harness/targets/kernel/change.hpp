#pragma once

#include <mutex>
#include <optional>

#include "harness/workers/built_tree.hpp"
#include "harness/workers/usage.hpp"

namespace kg::harness {

/// What differs between the two sides' trees, and whether that can reach a kernel. The kernels of a
/// run share one, from any thread.
class TreeChange {
 public:
  /// The files that may differ before any build, relative to the trees.
  explicit TreeChange(std::vector<std::string> files) : files_(std::move(files)) {}

  [[nodiscard]] const std::vector<std::string>& files() const { return files_; }
  [[nodiscard]] std::vector<std::string> python_files() const;
  /// Each names a part of the change that may alter the kernel's speed, or else gives nothing.
  /// This one goes by what can be told without running it.
  std::optional<std::string> reaching_any(const PerSide<BuiltTree>& sites);
  std::optional<std::string> reaching(const PerSide<BuiltTree>& sites,
                                      const PerSide<TreeUsage>& used);

 private:
  std::optional<std::string> in_python(const PerSide<BuiltTree>& sites,
                                       const PerSide<TreeUsage>& used);
  std::optional<std::string> in_libraries(const PerSide<BuiltTree>& sites,
                                          const PerSide<TreeUsage>& used);
  std::optional<std::string> in_built_data(const PerSide<BuiltTree>& sites);
  /// Whether one of the tree's libraries that it has loaded could load another, or start a program.
  bool may_load_more(const BuiltTree& site, const TreeUsage& used);
  bool differs(const PerSide<BuiltTree>& sites, const std::string& file);
  bool differs(const PerSide<BuiltTree>& sites, const PerSide<std::filesystem::path>& files);

  std::vector<std::string> files_;
  std::mutex mutex_;
  /// By base's file, and the commands that may have written it.
  std::map<std::pair<std::string, std::string>, bool> compared_;
  /// What in_built_data() found, by base's tree and its `build`.
  std::map<std::pair<std::string, std::string>, std::optional<std::string>> built_data_;
  std::map<std::filesystem::path, bool> loaders_;
};

}  // namespace kg::harness
