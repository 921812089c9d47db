#pragma once

#include <filesystem>

#include "gate/config/config.hpp"

/// What lets head be compared with base, though it is called in another way or lives elsewhere.
namespace kg::run {

/// Adds the plain arguments that only head's config has, each under harness::kOfferedMark.
void offer_new_arguments(config::Kernel& base, const config::Kernel& head);

/// Where head no longer has the entry at `location`: the one changed file that newly defines it.
std::optional<std::string> new_home_of(const harness::Location& location,
                                       const harness::PerSide<std::filesystem::path>& trees,
                                       const std::vector<std::string>& changed);

}  // namespace kg::run
