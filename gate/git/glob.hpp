#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kg::git {

/// As a config lists them under `paths`.
using Patterns = std::vector<std::string>;

/// One pattern for each level of a path, as fnmatch(3) reads it. `**` is any number of levels.
using Glob = std::vector<std::string>;

/// The globs that together match what GitHub, GitLab or git would take `pattern` for. None if it is
/// too long, or its braces make too many.
std::vector<Glob> globs_of(const std::string& pattern);

/// The pattern that matches this path, and what lies in it.
std::string literal_pattern(std::string_view path);

}  // namespace kg::git
