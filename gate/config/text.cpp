#include "gate/config/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <boost/locale/utf.hpp>
#include <cctype>
#include <iterator>
#include <numeric>
#include <optional>

#include "gate/config/config.hpp"
#include "gate/support/errors.hpp"

namespace kg::config {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kLongestQuote = 80;
constexpr std::size_t kLongestList = 40;

template <typename Unit>
std::optional<std::string> to_utf8(std::basic_string_view<Unit> units) {
  namespace utf = boost::locale::utf;
  std::string text;
  for (auto at = units.begin(); at != units.end();) {
    const utf::code_point point = utf::utf_traits<Unit>::decode(at, units.end());
    if (!utf::is_valid_codepoint(point)) return std::nullopt;
    utf::utf_traits<char>::encode(point, std::back_inserter(text));
  }
  return text;
}

template <typename Unit>
std::optional<std::string> from_wide(std::string_view bytes, bool big_endian) {
  if (bytes.size() % sizeof(Unit) != 0) return std::nullopt;
  std::basic_string<Unit> units(bytes.size() / sizeof(Unit), 0);
  for (std::size_t i = 0; i < bytes.size(); ++i) {
    const std::size_t byte = big_endian ? sizeof(Unit) - 1 - i % sizeof(Unit) : i % sizeof(Unit);
    units[i / sizeof(Unit)] |= unsigned{static_cast<unsigned char>(bytes[i])} << (8 * byte);
  }
  return to_utf8<Unit>(units);
}

/// The encoding is told by the byte order mark, or by the zero bytes of an ASCII first character.
std::optional<std::string> from_any_encoding(std::string_view bytes) {
  if (bytes.size() < 4) return std::string(bytes);
  if (bytes.starts_with("\0\0"sv)) return from_wide<char32_t>(bytes, true);
  if (bytes.substr(2, 2) == "\0\0"sv) return from_wide<char32_t>(bytes, false);
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') return from_wide<char16_t>(bytes, true);
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return from_wide<char16_t>(bytes, false);
  return std::string(bytes);
}

bool is_control(char c) { return static_cast<unsigned char>(c) < ' ' || c == '\x7F'; }
bool is_continuation(char c) { return (static_cast<unsigned char>(c) & 0xC0U) == 0x80U; }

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

std::string decoded(std::string_view bytes, const std::string& origin) {
  const auto utf8 = from_any_encoding(bytes);
  if (!utf8 || utf8->find('\0') != std::string::npos) {
    throw UsageError(origin + ":1:1: this is not a text file; save it as YAML, in UTF-8");
  }
  std::string_view rest = *utf8;
  if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
  std::string text;
  for (; !rest.empty(); rest.remove_prefix(1)) {
    if (rest.starts_with("\r\n")) continue;
    if (rest.starts_with("\xC2\xA0")) {
      // A no-break space, pasted from a web page, is invisible and would become part of a key.
      text += ' ';
      rest.remove_prefix(1);
    } else {
      text += rest.front() == '\r' ? '\n' : rest.front();
    }
  }
  return text;
}

bool is_utf8(std::string_view text) { return to_utf8(text).has_value(); }

bool is_identifier(std::string_view text) {
  const auto is_word = [](unsigned char c) { return std::isalnum(c) != 0 || c == '_'; };
  return !text.empty() && (text[0] < '0' || text[0] > '9') && std::ranges::all_of(text, is_word);
}

bool has_control_character(std::string_view text) { return std::ranges::any_of(text, is_control); }

std::string lowered(std::string_view text) {
  std::string lower;
  for (const char c : text) lower += static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return lower;
}

std::string trimmed(std::string_view text) {
  const auto first = text.find_first_not_of(" \t\n");
  if (first == std::string_view::npos) return "";
  return std::string(text.substr(first, text.find_last_not_of(" \t\n") - first + 1));
}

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
