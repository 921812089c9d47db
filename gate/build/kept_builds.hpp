#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/process/command.hpp"

namespace kg::build {

/// Built trees that outlive a run. Only one run at a time has them.
///
/// A change's code can reach their folder. So the list of what each must hold is taken from the
/// disk before any of that code runs, and put back once it has all ended: a build that was altered
/// or planted in between is never used.
class KeptBuilds {
 public:
  /// Keeps nothing if `folder` is empty, or in use.
  explicit KeptBuilds(std::filesystem::path folder);
  KeptBuilds(const KeptBuilds&) = delete;
  KeptBuilds& operator=(const KeptBuilds&) = delete;
  ~KeptBuilds();

  [[nodiscard]] bool is_open() const { return lock_.get() >= 0; }

  /// A build that is about to run.
  struct Order {
    std::filesystem::path tree;
    harness::Command command;
    /// The gate's own folders, which are new in each run or its to change.
    std::vector<std::filesystem::path> own;
  };
  /// Stands for the tree's place and files, the command and its variables. Nothing for a tree that
  /// is too large to keep.
  static std::optional<std::string> key_of(const Order& order);
  /// Puts the built tree in the place of the order's. False if none was kept, or if anything that
  /// it may depend on has changed since.
  bool restore(const std::string& key, const Order& order);
  /// Unless the build, which `began` then, has written outside its tree.
  void keep(const std::string& key, const Order& order, std::filesystem::file_time_type began);

 private:
  struct Entry {
    std::string key;
    std::size_t seal = 0;
    std::uintmax_t bytes = 0;
  };

  std::filesystem::path folder_;
  harness::Descriptor lock_;
  /// The last to be used comes first.
  std::vector<Entry> entries_;
};

}  // namespace kg::build
