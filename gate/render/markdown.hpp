#pragma once

#include <cstddef>
#include <string>

#include "gate/report/report.hpp"

namespace kg::render {

/// Enough for the verdict alone, whatever the report holds.
inline constexpr std::size_t kSmallestMarkdown = 8000;

struct MarkdownOptions {
  /// A report that would be longer loses rows and logs, the least important first, and says so.
  std::size_t max_bytes = std::string::npos;
  /// The check's name, for the heading.
  std::string name = "kernelgate";
  /// The CI run, where the whole report is.
  std::string run_url;
};

/// For a comment, a check run or a step summary: the verdict, the cells worst first, what failed,
/// the checks folded, and what to do next.
std::string markdown(const report::Report& report, const MarkdownOptions& options);
std::string markdown(const report::Report& report);

/// The verdict on one line, unescaped: `FAIL: attention fails speed; head is 5.1% slower.`
std::string headline(const report::Report& report);

}  // namespace kg::render
