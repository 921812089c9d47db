#pragma once

#include <filesystem>

#include "harness/model/suite_spec.hpp"
#include "harness/model/vocabulary.hpp"
#include "harness/targets/suite/driver.hpp"

namespace kg::harness {

/// What a change does to a suite's own files.
struct Edits {
  /// Those that can alter base's benchmarks.
  std::vector<std::string> edited;
  /// Those of them that head lacks.
  std::vector<std::string> removed;
  std::vector<std::string> added;
  /// Both `edited` and `added`.
  std::vector<std::string> all;
  /// Other changed files that base's run read, and that are no code: they may set how much it does.
  std::vector<std::string> data;
  /// Whether one of `edited` only looks like a benchmark's, and so may hold what is measured.
  bool guessed = false;
  /// Whether the change holds nothing but `all`.
  bool nothing_else = false;
};

/// `changed` are the files that differ between the sides.
Edits find_edits(const SuiteSpec& spec, const std::vector<std::string>& changed,
                 PerSide<const Survey*> sides);

/// Makes these files in `into` as they are in `from`, where some may be missing.
void transplant(const std::vector<std::string>& files, const std::filesystem::path& from,
                const std::filesystem::path& into);

}  // namespace kg::harness
