#pragma once

#include <filesystem>
#include <string>
#include <vector>

/// What a repository already has that the gate can run.
namespace kg::init {

struct Survey {
  /// Each entry of `suites:`, as its lines.
  struct Suite {
    std::string name;
    std::string yaml;
  };
  std::vector<Suite> suites;
  /// The tests' command, where there is no suite.
  std::string calls_from;
  /// What was chosen and what was passed over, a sentence each.
  std::vector<std::string> remarks;
  /// What CI must install, as Debian and Ubuntu name it.
  std::vector<std::string> system_packages;
  bool needs_python_packages = false;

  /// Empty if nothing was found.
  [[nodiscard]] std::string config() const;
};

/// It configures a copy of a CMake project that names a benchmark library, and runs nothing else.
Survey survey(const std::filesystem::path& root, const std::string& python);

/// Why the tests of `calls_from` cannot be collected in a copy of the tree. Empty if they can.
std::string trouble_with_tests(const std::filesystem::path& root, const std::string& command);

}  // namespace kg::init
