#pragma once

#include <optional>
#include <string>

#include "gate/git/repository.hpp"

namespace kg::git {

/// Where `path` leads in a commit: to itself, unless it is a symbolic link. Nothing if it leads out
/// of the repository, or round in a circle.
std::optional<std::string> through_links(const Repository& repository, const std::string& commit,
                                         std::string path);

}  // namespace kg::git
