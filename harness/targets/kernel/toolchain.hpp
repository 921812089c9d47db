#pragma once

#include <sys/types.h>

#include <filesystem>
#include <string>
#include <vector>

#include "harness/workers/built_tree.hpp"

namespace kg::harness {

/// The compilers that signed the shared libraries among `files`: `GCC (Debian 12.2.0-14) 12.2.0`.
/// Empty where there is none, or the build has stripped the signatures.
std::string compilers_of(const std::filesystem::path& tree, const std::vector<std::string>& files);

/// The files of the OpenMP runtimes that a process has loaded, from `tree` if they lie there.
std::string openmp_of(pid_t process, const std::filesystem::path& tree);

}  // namespace kg::harness
