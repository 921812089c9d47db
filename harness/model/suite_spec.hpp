#pragma once

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

namespace kg::harness {

enum class SuiteFormat { google_benchmark, nvbench, pytest, json, wall_time };

inline constexpr std::array<std::string_view, 5> kSuiteFormatNames{"google_benchmark", "nvbench",
                                                                   "pytest", "json", "wall_time"};

/// Benchmarks that a project already has. Base's config decides all of this for both sides.
struct SuiteSpec {
  SuiteFormat format = SuiteFormat::wall_time;
  /// Shell commands, run at the tree's root. Head must pass `test`, if there is one.
  std::string command;
  std::string test;
  /// Patterns of the files that hold the benchmarks, and not what they measure. Empty: guessed.
  std::vector<std::string> benchmark_files;
  /// Patterns of the benchmarks that do not count.
  std::vector<std::string> skip;
  /// Whether a benchmark that only head has is timed against base's code.
  bool try_new_on_base = false;
  bool compare_results = true;
  bool operator==(const SuiteSpec&) const = default;
};

/// Whether all of `name` fits. `*` stands for any text; brackets, common in names, for themselves.
constexpr bool fits_pattern(std::string_view pattern, std::string_view name) {
  std::size_t star = pattern.find('*');
  if (star == pattern.npos) return pattern == name;
  if (!name.starts_with(pattern.substr(0, star))) return false;
  name.remove_prefix(star);
  for (pattern.remove_prefix(star + 1); (star = pattern.find('*')) != pattern.npos;
       pattern.remove_prefix(star + 1)) {
    const std::size_t found = name.find(pattern.substr(0, star));
    if (found == name.npos) return false;
    name.remove_prefix(found + star);
  }
  return name.ends_with(pattern);
}

inline bool fits_any(const std::vector<std::string>& patterns, std::string_view name) {
  return std::ranges::any_of(patterns, [&](const auto& each) { return fits_pattern(each, name); });
}

}  // namespace kg::harness
