#include "harness/targets/suite/documents.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <nlohmann/json.hpp>

#include "harness/targets/suite/readers.hpp"

namespace kg::harness {
namespace {

constexpr std::size_t kLongestDocumentMiB = 16;

/// `{"` or `[{"`, with any white space, so that `[INFO]` and Python's dicts are only text.
bool may_open_document(std::string_view text) {
  std::string start;
  for (std::size_t at = 0; at < text.size() && start.size() < 3; ++at) {
    const bool is_blank = std::string_view(" \t\r\n").find(text[at]) != std::string_view::npos;
    if (!is_blank) start += text[at];
  }
  return start.starts_with("{\"") || std::string_view("[{\"").starts_with(start) || start == "{";
}

/// As far as the bracket that closes the first, or a line's end inside a string. Else npos.
std::size_t document_length(std::string_view text) {
  int depth = 0;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char letter = text[at];
    if (in_string && letter == '\n') return at;
    if (in_string && letter == '\\') ++at;
    if (letter == '"') in_string = !in_string;
    if (in_string) continue;
    if (letter == '{' || letter == '[') ++depth;
    if ((letter == '}' || letter == ']') && --depth == 0) return at + 1;
  }
  return std::string_view::npos;
}

bool has_key(std::string_view text, std::string_view quoted) {
  return text.find(quoted) != std::string_view::npos;
}

bool may_be_result(std::string_view text) {
  return has_key(text, "\"unit\"") || (has_key(text, "\"value\"") &&
                                       (has_key(text, "\"name\"") || has_key(text, "\"latency\"")));
}

}  // namespace

std::string with_null_for_non_finite(std::string_view text) {
  std::string clean;
  bool in_string = false;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const std::string_view rest = text.substr(at);
    std::size_t word = 0;
    if (const char first = text[at]; !in_string && (first == 'N' || first == 'I' || first == '-')) {
      for (const std::string_view each : {"NaN", "-NaN", "Infinity", "-Infinity"}) {
        if (rest.starts_with(each)) word = each.size();
      }
    }
    if (word > 0) {
      clean += "null";
      at += word - 1;
    } else if (in_string && rest.front() == '\\') {
      clean += rest.substr(0, 2);
      ++at;
    } else {
      in_string = rest.front() != '\n' && in_string != (rest.front() == '"');
      clean += rest.front();
    }
  }
  return clean;
}

void DocumentFinder::feed(std::string_view text) {
  pending_ += text;
  if (pending_.size() >= next_scan_at_) scan(false);
}

void DocumentFinder::pass_over(std::string_view text) {
  // The last three bytes are a byte order mark.
  const std::size_t last = text.find_last_not_of(" \t,\xEF\xBB\xBF");
  if (last != std::string_view::npos) stands_alone_ = text[last] == '\n' || text[last] == '\r';
}

std::size_t DocumentFinder::take(std::string_view text, bool is_last) {
  constexpr std::size_t kLongest = kLongestDocumentMiB << 20;
  const std::size_t length = document_length(text);
  const bool is_open = length == std::string_view::npos;
  if (is_open && !is_last && text.size() <= kLongest) return 0;
  const std::string_view whole = text.substr(0, length);
  if (whole.size() <= kLongest) {
    const auto document = nlohmann::json::parse(with_null_for_non_finite(whole), nullptr, false);
    if (!document.is_discarded()) {
      found_(document, stands_alone_);
      return length;
    }
  }
  // A log's line may open a bracket that it never closes. The lines after it are read anew.
  const std::size_t line_length = std::min(whole.find('\n'), whole.size());
  const std::string_view line = whole.substr(0, line_length);
  const bool opens_only = line.find('"') == std::string_view::npos;
  if (may_be_result(opens_only ? whole : line) ||
      (is_open && is_last && stands_alone_ && line_length == whole.size())) {
    throw Unreadable(whole.size() > kLongest
                         ? fmt::format("wrote a JSON value of over {} MiB; write a line for each "
                                       "benchmark",
                                       kLongestDocumentMiB)
                         : "wrote results that are cut short, or are not JSON; if a log runs into "
                           "them, write them to the file $KERNELGATE_RESULTS");
  }
  stands_alone_ = false;
  return line_length;
}

void DocumentFinder::scan(bool is_last) {
  std::string_view rest = pending_;
  while (!rest.empty()) {
    const auto* const bracket =
        std::ranges::find_if(rest, [](char letter) { return letter == '{' || letter == '['; });
    const std::string_view before(rest.begin(), bracket);
    pass_over(before);
    rest.remove_prefix(before.size());
    if (rest.empty()) break;
    const bool opens = may_open_document(rest);
    const std::size_t taken = opens ? take(rest, is_last) : 1;
    if (taken == 0) break;
    stands_alone_ = stands_alone_ && opens;
    rest.remove_prefix(taken);
  }
  pending_.erase(0, pending_.size() - rest.size());
  next_scan_at_ = 2 * pending_.size();
}

}  // namespace kg::harness
