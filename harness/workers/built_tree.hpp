#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "harness/model/kernel_spec.hpp"
#include "harness/process/environment.hpp"

namespace kg::harness {

/// One side's kernel, as it lies on this machine.
struct BuiltTree {
  Side side = Side::base;
  std::filesystem::path tree;
  Location location;
  /// The interpreter's full path.
  std::filesystem::path python;
  /// This side's own temporary folder and caches.
  Environment environment;
  /// Other copies of the project, from which nothing may be loaded.
  std::vector<std::filesystem::path> foreign;

  /// Where its commands run.
  [[nodiscard]] std::filesystem::path working_folder() const {
    return location.folder.empty() ? tree : tree / location.folder;
  }
};

}  // namespace kg::harness
