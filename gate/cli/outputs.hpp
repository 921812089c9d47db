#pragma once

#include <CLI/CLI.hpp>
#include <optional>
#include <string>

#include "gate/report/report.hpp"

namespace kg::cli {

/// Where a report goes: the terminal, and each file that was asked for. `-` is stdout, and moves
/// the terminal's report to stderr.
struct Outputs {
  std::optional<std::string> json;
  std::optional<std::string> html;
  std::optional<std::string> markdown;
  std::optional<std::string> junit;
  /// In place of the terminal's report and the progress.
  bool brief = false;
  bool verbose = false;

  /// Adds --json, --html, --markdown, --junit, --brief and --verbose.
  void add_options(CLI::App& command);
  /// Throws UsageError for a path that cannot be written. Call it before the work starts.
  void prepare() const;
  /// Writes each file and prints the report. If a file cannot be written it says so and goes on.
  /// Returns the exit code: the report's, but 3 in place of 0 if a file is missing.
  int write(const report::Report& report) const;
  /// The two halves of write(). The first returns whether every file was written.
  [[nodiscard]] bool write_files(const report::Report& report) const;
  void print(const report::Report& report) const;
};

}  // namespace kg::cli
