#include "gate/config/text.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>
#include <iconv.h>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <memory>
#include <numeric>
#include <optional>

#include "gate/config/config.hpp"
#include "gate/report/errors.hpp"

namespace kg::config {
namespace {

using namespace std::string_view_literals;

constexpr std::size_t kLongestQuote = 80;
constexpr std::size_t kLongestList = 40;

std::optional<std::string> to_utf8(std::string_view bytes, const char* encoding) {
  iconv_t opened = iconv_open("UTF-8", encoding);
  if (reinterpret_cast<std::intptr_t>(opened) == -1) return std::nullopt;
  const std::unique_ptr<void, int (*)(iconv_t)> converter(opened, iconv_close);
  std::string input(bytes);
  std::string output(2 * bytes.size(), '\0');
  char* from = input.data();
  char* to = output.data();
  std::size_t unread = input.size();
  std::size_t room = output.size();
  iconv(converter.get(), &from, &unread, &to, &room);
  if (unread != 0) return std::nullopt;
  output.resize(output.size() - room);
  return output;
}

/// Told by the byte order mark, or else by the zero bytes of a first character that is ASCII.
const char* wide_encoding(std::string_view bytes) {
  if (bytes.size() < 4) return nullptr;
  if (bytes.starts_with("\0\0"sv)) return "UTF-32BE";
  if (bytes.substr(2, 2) == "\0\0"sv) return "UTF-32LE";
  if (bytes.starts_with("\xFE\xFF") || bytes[0] == '\0') return "UTF-16BE";
  if (bytes.starts_with("\xFF\xFE") || bytes[1] == '\0') return "UTF-16LE";
  return nullptr;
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
  const char* encoding = wide_encoding(bytes);
  const auto utf8 = encoding == nullptr ? std::string(bytes) : to_utf8(bytes, encoding);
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

bool is_utf8(std::string_view text) {
  const auto is_ascii = [](unsigned char c) { return c < 0x80; };
  return std::ranges::all_of(text, is_ascii) || to_utf8(text, "UTF-8").has_value();
}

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
