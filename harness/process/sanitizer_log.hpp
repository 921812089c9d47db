#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace kg::harness {

struct SanitizerReport {
  /// `heap-buffer-overflow (read)`, `signed-integer-overflow`.
  std::string kind;
  /// The error and the top of each stack, in a few lines.
  std::string text;
  /// Whether such a report makes a program fail. After one of undefined behaviour it goes on.
  bool is_fatal = false;
};

/// Those in a log, in order.
std::vector<SanitizerReport> sanitizer_reports(std::string_view log);

}  // namespace kg::harness
