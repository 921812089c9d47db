#pragma once

#include <sys/types.h>

#include <filesystem>

/// Destructors do not run after `kill -9`. The janitor is a small process that outlives the gate
/// by a moment, to end the process groups and remove the folders that it was not told to forget.
namespace kg::harness::janitor {

void watch(pid_t group);
void forget(pid_t group);
void watch(const std::filesystem::path& folder);
void forget(const std::filesystem::path& folder);

}  // namespace kg::harness::janitor
