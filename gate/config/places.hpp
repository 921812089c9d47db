#pragma once

#include <filesystem>
#include <functional>

#include "gate/config/config.hpp"

/// Where configs and kernels lie in a repository. Each path is from its root, and the root is
/// empty.
namespace kg::config {

/// Nothing if `file` lies outside. Both are absolute, and no link is followed.
std::optional<std::string> path_within(const std::filesystem::path& root,
                                       const std::filesystem::path& file);
std::string folder_of(const std::string& path);

/// Where a command that runs in `folder` looks for its config, nearest first.
std::vector<std::string> paths_to_try(const std::filesystem::path& root,
                                      const std::filesystem::path& folder);

/// As parse(), of a config whose own paths start at `folder`.
Config parse_in(const std::string& folder, std::string_view text, const std::string& origin);

/// Where the paths of a config in `folder` start, if it was named and not found: at the root,
/// unless its kernels lie only beside it. Nothing if the tree holds them in neither place.
std::optional<std::string> start_of_paths(const std::string& folder, std::string_view text,
                                          const std::string& origin,
                                          const std::function<bool(const std::string&)>& holds);

/// The paths at which a Python kernel's own source may lie.
std::vector<std::string> homes_of(const harness::Location& location);

/// Those, or a native kernel's library, or the files that a suite's command names.
std::vector<std::string> files_of(const Kernel& entry);

/// A line for each key by which head's config puts a kernel elsewhere, or builds it otherwise.
std::vector<std::string> moves(const harness::Location& base, const harness::Location& head);

}  // namespace kg::config
