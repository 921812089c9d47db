#include "harness/process/sanitizer_log.hpp"

#include <algorithm>

namespace kg::harness {
namespace {

constexpr std::size_t kMostReportLines = 19;
constexpr std::size_t kMostStackFrames = 5;
constexpr std::size_t kLongestReportLine = 200;
constexpr std::string_view kSanitizer = "Sanitizer: ";

bool has_text(std::string_view line, std::string_view text) { return line.find(text) != line.npos; }

bool starts_fatal_report(std::string_view line) {
  return has_text(line, kSanitizer) && (has_text(line, "ERROR: ") || has_text(line, "WARNING: "));
}

std::string kind_of_report(std::string_view summary, std::string_view text) {
  summary.remove_prefix(summary.find(kSanitizer) + kSanitizer.size());
  std::string kind(summary.substr(0, summary.find(' ')));
  // Its name for a vector that lies partly inside.
  if (kind == "unknown-crash") {
    kind = has_text(text, "-byte region")  ? "heap-buffer-overflow"
           : has_text(text, "in stack of") ? "stack-buffer-overflow"
                                           : "global-buffer-overflow";
  }
  if (has_text(text, "READ of size")) return kind + " (read)";
  return has_text(text, "WRITE of size") ? kind + " (write)" : kind;
}

}  // namespace

std::vector<SanitizerReport> sanitizer_reports(std::string_view log) {
  std::vector<SanitizerReport> reports;
  if (!has_text(log, kSanitizer)) return reports;
  SanitizerReport open;
  std::size_t lines = 0;
  std::size_t frames = 0;
  while (!log.empty()) {
    const std::string_view line = log.substr(0, log.find('\n'));
    log.remove_prefix(std::min(line.size() + 1, log.size()));
    const bool ends = has_text(line, "SUMMARY: ") && has_text(line, kSanitizer);
    if (!ends && (starts_fatal_report(line) || has_text(line, ": runtime error: "))) {
      open = {.is_fatal = starts_fatal_report(line)};
      lines = 0;
    } else if (lines == 0 || line.empty()) {
      continue;
    }
    frames = has_text(line, "    #") ? frames + 1 : 0;
    // Below a kernel's own frames lie the gate's.
    if (frames > 0 && has_text(line, "kernelgate-native-worker")) frames = kMostStackFrames + 1;
    if (ends || (frames <= kMostStackFrames && lines < kMostReportLines)) {
      open.text.append(lines++ > 0 ? "\n" : "").append(line.substr(0, kLongestReportLine));
    }
    if (!ends) continue;
    open.kind = kind_of_report(line, open.text);
    reports.push_back(open);
    lines = 0;
  }
  return reports;
}

}  // namespace kg::harness
