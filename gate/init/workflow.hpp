#pragma once

#include <filesystem>
#include <string>
#include <string_view>
#include <vector>

namespace kg::init {

inline constexpr std::string_view kUnknownAction = "YOUR-ORG/kernelgate@main";

/// What follows `uses:` for the copy of kernelgate whose workers are in `library`, if its build
/// knew where it came from. Otherwise kUnknownAction.
std::string own_action(const std::filesystem::path& library);

/// The GitHub workflow for the repository at `root`, which first installs the system's `packages`.
std::string github_workflow(const std::filesystem::path& root, const std::string& action,
                            const std::vector<std::string>& packages);

}  // namespace kg::init
