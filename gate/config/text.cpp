#include "gate/config/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cctype>
#include <numeric>

#include "gate/config/config.hpp"

namespace kg::config {
namespace {

constexpr std::size_t kLongestQuote = 80;
constexpr std::size_t kLongestList = 40;

bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7F'; }

std::size_t edit_distance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const char letter : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 1; j < row.size(); ++j) {
      const std::size_t replaced = diagonal + (letter == b[j - 1] ? 0 : 1);
      diagonal = row[j];
      row[j] = std::min({replaced, row[j] + 1, row[j - 1] + 1});
    }
  }
  return row.back();
}

}  // namespace

bool is_identifier(std::string_view text) {
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !text.empty() && (text[0] < '0' || text[0] > '9') && std::ranges::all_of(text, is_word);
}

bool has_control_character(std::string_view text) { return std::ranges::any_of(text, is_control); }

std::string printable(std::string_view text) {
  const bool valid = is_utf8(text);
  std::string shown;
  for (const char c : text) {
    const auto byte = static_cast<unsigned char>(c);
    const bool plain = !is_control(c) && (valid || byte < 0x80);
    shown += plain ? std::string(1, c) : fmt::format("\\x{:02x}", byte);
  }
  return shown;
}

std::string in_quotes(std::string_view text) {
  std::size_t end = std::min(text.size(), kLongestQuote);
  while (end > 0 && end < text.size() && is_continuation(text[end])) --end;
  return fmt::format("\"{}{}\"", printable(text.substr(0, end)), end < text.size() ? "..." : "");
}

std::string suggestion(std::string_view given, const std::vector<std::string>& names) {
  if (names.empty()) return "";
  const std::string wanted = lowered(given.substr(0, kLongestQuote));
  const std::string* nearest = nullptr;
  const std::size_t allowed =
      std::min(wanted.size() - 1, std::max<std::size_t>(2, wanted.size() / 3));
  std::size_t best = allowed + 1;
  for (const std::string& name : names) {
    const std::string candidate = lowered(name);
    std::size_t distance = edit_distance(wanted, candidate);
    // Part of a name, as "timeout" is of "call_timeout", is as good as a slip of the fingers.
    if (wanted.size() > 3 && candidate.find(wanted) != std::string::npos) {
      distance = std::min(distance, allowed);
    }
    if (distance < best) {
      best = distance;
      nearest = &name;
    }
  }
  if (nearest != nullptr) return fmt::format("; did you mean {}?", in_quotes(*nearest));
  std::vector<std::string> listed = names;
  if (listed.size() > kLongestList) {
    listed.resize(kLongestList);
    listed.emplace_back("...");
  }
  return printable(fmt::format("; the choices are {}", fmt::join(listed, ", ")));
}

}  // namespace kg::config
