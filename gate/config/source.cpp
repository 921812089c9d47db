#include "gate/config/source.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "gate/support/errors.hpp"

namespace kg::config {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr char32_t kReplacement = 0xFFFD;

void append_utf8(char32_t code, std::string& text) {
  if (code > 0x10FFFF || (code >= 0xD800 && code < 0xE000)) code = kReplacement;
  constexpr std::array<char32_t, 4> kLeads{0, 0xC0, 0xE0, 0xF0};
  unsigned more =
      (code >= 0x80 ? 1U : 0U) + (code >= 0x800 ? 1U : 0U) + (code >= 0x10000 ? 1U : 0U);
  text += static_cast<char>(kLeads.at(more) | code >> (6 * more));
  while (more-- > 0) text += static_cast<char>(0x80U | (code >> (6 * more) & 0x3FU));
}

/// YAML starts with a byte order mark or an ASCII character, which tells the width and the order.
std::string from_wide(std::string_view bytes) {
  const std::string_view two_zeros("\0\0", 2);
  const bool big_endian = bytes[0] == 0 || bytes[0] == '\xFE';
  const std::size_t width =
      bytes.size() >= 4 && bytes.substr(big_endian ? 0 : 2, 2) == two_zeros ? 4 : 2;
  const auto unit_at = [&](std::size_t at) {
    char32_t unit = 0;
    for (std::size_t i = 0; i < width && at + width <= bytes.size(); ++i) {
      unit = unit << 8U | static_cast<unsigned char>(bytes[at + (big_endian ? i : width - 1 - i)]);
    }
    return unit;
  };
  std::string text;
  for (std::size_t at = 0; at + width <= bytes.size(); at += width) {
    char32_t code = unit_at(at);
    // A pair of surrogates.
    if (const char32_t low = unit_at(at + width); code >> 10U == 0x36 && low >> 10U == 0x37) {
      code = 0x10000 + ((code & 0x3FFU) << 10U | (low & 0x3FFU));
      at += width;
    }
    append_utf8(code, text);
  }
  return text;
}

/// Of the one that closes the quote at `open`, or npos.
std::size_t closing_quote(std::string_view text, std::size_t open) {
  const char quote = text[open];
  for (std::size_t at = open + 1; at < text.size(); ++at) {
    if (quote == '"' ? text[at] == '\\' : text.substr(at, 2) == "''") {
      ++at;
    } else if (text[at] == quote) {
      return at;
    }
  }
  return text.npos;
}

std::size_t indentation_at(std::string_view text, std::size_t line_start) {
  return std::min(text.find_first_not_of(' ', line_start), text.size()) - line_start;
}

bool starts_with_key(std::string_view line) {
  const std::string_view word = line.substr(0, line.find_first_of(" \n"));
  return word.size() > 1 && word.ends_with(':');
}

}  // namespace

Source::Source(std::string_view bytes, const std::string& origin) {
  const std::string decoded = bytes.find('\0') < 4 ? from_wide(bytes) : std::string(bytes);
  if (decoded.find('\0') != decoded.npos) {
    throw UsageError(origin + ":1:1: this is not a text file; save it as YAML, in UTF-8");
  }
  std::string_view rest = decoded;
  if (rest.starts_with("\xEF\xBB\xBF")) rest.remove_prefix(3);
  for (bool indenting = true; !rest.empty(); rest.remove_prefix(1)) {
    if (rest.starts_with("\r\n")) continue;
    if (rest.starts_with(kNoBreakSpace)) {
      if (!indenting) no_break_spaces_.push_back(text_.size());
      text_ += ' ';
      rest.remove_prefix(1);
    } else {
      text_ += rest.front() == '\r' ? '\n' : rest.front();
    }
    indenting = text_.back() == '\n' || (indenting && text_.back() == ' ');
  }
}

std::optional<std::string> Source::check_quoted(std::size_t offset, const Place& at) const {
  const std::string_view text = text_;
  std::size_t open = offset;
  if (open < text.size() && text[open] == '&') {
    open = text.find_first_not_of(" \t\n", text.find_first_of(" \t\n", open));
  }
  // A block of lines counts as quoted too.
  if (open >= text.size() || (text[open] != '"' && text[open] != '\'')) return std::nullopt;
  const std::size_t close = closing_quote(text, open);
  if (close == text.npos) at.fail(fmt::format("this quote is never closed; add a {}", text[open]));

  const std::string_view quoted = text.substr(open, close + 1 - open);
  std::size_t end = quoted.find('\n');
  const std::size_t own = end == quoted.npos ? 0 : indentation_at(text, text.rfind('\n', open) + 1);
  for (int line = at.line + 1; end != quoted.npos; end = quoted.find('\n', end + 1), ++line) {
    const std::size_t indentation = indentation_at(quoted, end + 1);
    if (indentation > own || !starts_with_key(quoted.substr(end + 1 + indentation))) continue;
    at.fail(
        fmt::format("this quote is still open at the key on line {}; add a {}", line, text[open]));
  }

  auto space = std::ranges::lower_bound(no_break_spaces_, open);
  if (space == no_break_spaces_.end() || *space > close) return std::nullopt;
  std::string typed;
  for (std::size_t index = open; index <= close; ++index) {
    const bool no_break = space != no_break_spaces_.end() && *space == index;
    typed += no_break ? kNoBreakSpace : text.substr(index, 1);
    if (no_break) ++space;
  }
  return typed;
}

}  // namespace kg::config
