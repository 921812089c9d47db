#pragma once

#include <filesystem>
#include <optional>
#include <string>

#include "gate/git/objects.hpp"

namespace kg::git {

struct Submodule {
  /// In its parent.
  std::string path;
  std::string commit;
};

/// A store that has the submodule's commit: the checkout's own copy if that does, else one that is
/// fetched into `spare`. None for an entry that `modules`, the parent's .gitmodules, does not name.
/// Throws with git's reason.
std::optional<ObjectStore> store_of(const Submodule& submodule, const ObjectStore& parent,
                                    const std::filesystem::path& modules,
                                    const std::filesystem::path& spare);

}  // namespace kg::git
