#pragma once

#include <chrono>
#include <filesystem>
#include <string>
#include <vector>

/// What a repository already has that the gate can run.
namespace kg::init {

/// A verdict takes dozens of calls, so a longer one would use up the whole time budget.
inline constexpr std::chrono::seconds kLongestCall{20};

struct Survey {
  /// Each entry of `suites:`, as its lines.
  struct Suite {
    std::string name;
    std::string yaml;
    bool is_pytest = false;
    /// Benchmarks that are too slow to be timed.
    std::vector<std::string> skip;
  };
  std::vector<Suite> suites;
  /// The tests' command, where there is no suite.
  std::string calls_from;
  /// What that needs first, if anything.
  std::string build;
  /// What was chosen and what was passed over, a sentence each.
  std::vector<std::string> remarks;
  /// What CI must install, as Debian and Ubuntu name it.
  std::vector<std::string> system_packages;
  bool needs_python_packages = false;

  /// Empty if nothing was found. On trial, a pytest benchmark's call has kLongestCall.
  [[nodiscard]] std::string config(bool on_trial = false) const;
};

/// It configures a copy of a CMake project that names a benchmark library, and runs nothing else.
Survey survey(const std::filesystem::path& root, const std::string& python);

/// Why the tests of `calls_from` cannot be collected in a copy of the tree. Empty if they can.
std::string trouble_with_tests(const std::filesystem::path& root, const Survey& found);

}  // namespace kg::init
