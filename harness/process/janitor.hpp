#pragma once

#include <filesystem>
#include <vector>

/// Destructors do not run after `kill -9`. The janitor is a small process that outlives the gate by
/// a moment: it waits until the keepers have ended every command, and removes the folders that it
/// was not told to forget. It also forks those keepers, which so hold none of the gate's tensors.
namespace kg::harness::janitor {

/// With the descriptors that keeper::serve() takes.
void start_keeper(const std::vector<int>& descriptors);
void watch(const std::filesystem::path& folder);
void forget(const std::filesystem::path& folder);

}  // namespace kg::harness::janitor
