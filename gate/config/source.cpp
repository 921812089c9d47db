#include "gate/config/source.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/config/encoding.hpp"
#include "gate/support/errors.hpp"

namespace kg::config {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";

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
  const std::string decoded = Encoding(bytes).decoded(bytes, origin);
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
