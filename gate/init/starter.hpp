#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "gate/init/outline.hpp"

namespace kg::init {

/// A starting config for `file`, which is relative to `root`. An empty `entry` is chosen from the
/// file's definitions. Throws UsageError where there is none, or no one to prefer.
std::string starter_config(const std::filesystem::path& root, const std::filesystem::path& file,
                           const std::vector<Definition>& definitions, const std::string& entry);

}  // namespace kg::init
