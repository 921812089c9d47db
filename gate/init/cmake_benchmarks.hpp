#pragma once

#include <string>
#include <vector>

#include "gate/git/repository.hpp"

namespace kg::init {

/// Many projects have a `build` of their own in git.
inline constexpr const char* kBuildFolder = "kernelgate-build";

struct BenchmarkTarget {
  std::string name;
  /// From the repository's root, once it is built.
  std::string program;
  bool is_nvbench = false;
  /// Whether it takes Google Benchmark from the system, and not from the project's own copy.
  bool links_the_systems = false;
};

struct CMakeBenchmarks {
  /// The shell command that gave these.
  std::string configure;
  std::vector<BenchmarkTarget> targets;
  /// Why a project could not be configured, in lines for the user.
  std::string trouble;
};

/// Configures a copy of the tree, with the options that name benchmarks switched on, and asks CMake
/// which of the project's own programs link Google Benchmark or nvbench.
CMakeBenchmarks cmake_benchmarks(const git::Repository& repository);

}  // namespace kg::init
