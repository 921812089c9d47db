#include "gate/support/text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <boost/algorithm/string/case_conv.hpp>
#include <boost/algorithm/string/replace.hpp>
#include <boost/algorithm/string/trim.hpp>
#include <boost/locale/utf.hpp>
#include <cctype>
#include "gate/support/secrets.hpp"

namespace kg {
namespace {

struct Character {
  char32_t code = 0;
  /// Zero where the bytes are not UTF-8.
  std::size_t length = 0;
};

Character first_character(std::string_view text) {
  namespace utf = boost::locale::utf;
  const auto* end = text.begin();
  const utf::code_point code = utf::utf_traits<char>::decode(end, text.end());
  if (!utf::is_valid_codepoint(code)) return {};
  return {code, static_cast<std::size_t>(end - text.begin())};
}

/// C1 controls, line separators, changes of writing direction, and what XML forbids.
bool is_unicode_control(char32_t code) {
  return (code >= 0x80 && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xFFFE || code == 0xFFFF;
}

/// The length of the colour or erase code that starts `text`, as compilers print them, or zero.
std::size_t colour_code_length(std::string_view text) {
  if (!text.starts_with("\x1b[")) return 0;
  const std::size_t end = text.find_first_not_of("0123456789;", 2);
  return end != std::string_view::npos && (text[end] == 'm' || text[end] == 'K') ? end + 1 : 0;
}

std::string without_workflow_commands(const std::string& line) {
  std::string safe;
  bool at_start = true;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const std::string_view rest = std::string_view(line).substr(i);
    safe += rest.front();
    const bool command = (at_start && rest.starts_with("::")) || rest.starts_with("##[") ||
                         rest.starts_with("##vso[") || rest.starts_with("##teamcity[");
    if (command) safe += ' ';
    // Runners trim any Unicode space before they look for `::`.
    at_start =
        at_start && (rest.front() == ' ' || static_cast<unsigned char>(rest.front()) >= 0x80);
  }
  return safe;
}

}  // namespace

std::string lowered(std::string_view text) {
  return boost::to_lower_copy(std::string(text), std::locale::classic());
}

std::string trimmed(std::string_view text) {
  return boost::trim_copy_if(std::string(text), boost::is_any_of(" \t\r\n"));
}

std::vector<std::string> split(std::string_view text, char separator) {
  std::vector<std::string> parts;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find(separator), text.size());
    if (end > 0) parts.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return parts;
}

std::vector<std::string_view> lines_of(std::string_view text) {
  std::vector<std::string_view> lines;
  while (!text.empty()) {
    lines.push_back(text.substr(0, std::min(text.find('\n'), text.size()) + 1));
    text.remove_prefix(lines.back().size());
  }
  return lines;
}

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

bool is_utf8(std::string_view text) {
  while (!text.empty()) {
    const std::size_t length = first_character(text).length;
    if (length == 0) return false;
    text.remove_prefix(length);
  }
  return true;
}

std::string replaced(std::string text, std::string_view part, std::string_view by) {
  boost::replace_all(text, part, by);
  return text;
}

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (part.empty()) continue;
    if (!text.empty()) text += separator;
    text += part;
  }
  return text;
}

std::string plain_text(std::string_view text) {
  std::string line;
  while (!text.empty()) {
    if (const std::size_t length = colour_code_length(text)) {
      text.remove_prefix(length);
      continue;
    }
    const auto [code, length] = first_character(text);
    if (length == 0) {
      line += "\uFFFD";
    } else if (code == '\n' || code == '\r' || code == '\t') {
      line += ' ';
    } else if (code < 0x20 || code == 0x7F) {
      line += fmt::format("\\x{:02x}", static_cast<unsigned>(code));
    } else if (is_unicode_control(code)) {
      line += fmt::format("\\u{:04x}", static_cast<unsigned>(code));
    } else {
      line += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return without_workflow_commands(with_secrets_hidden(std::move(line)));
}

std::vector<std::string> plain_lines(std::string_view text) {
  std::vector<std::string> lines;
  for (std::string_view raw : lines_of(text)) {
    std::string& line = lines.emplace_back(plain_text(raw));
    line.erase(line.find_last_not_of(' ') + 1);
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

std::string html_escape(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  constexpr std::array kEntities{"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string escaped;
  for (const char c : plain_text(text)) {
    const std::size_t special = kSpecial.find(c);
    special == std::string_view::npos ? escaped += c : escaped += kEntities.at(special);
  }
  return escaped;
}

std::string shell_word(std::string_view text) {
  const auto is_bare = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-.:/,+@").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_bare)) return std::string(text);
  std::string quoted = "'";
  for (const char c : text) c == '\'' ? quoted += R"('\'')" : quoted += c;
  return quoted + "'";
}

std::size_t width_of(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, is_continuation));
}

std::string clipped(std::string_view text, std::size_t width) {
  if (width_of(text) <= width) return std::string(text);
  const std::string dots(std::min<std::size_t>(width, 3), '.');
  std::size_t end = 0;
  for (std::size_t kept = dots.size(); kept < width; ++kept) {
    ++end;
    while (is_continuation(text[end])) ++end;
  }
  return std::string(text.substr(0, end)) + dots;
}

}  // namespace kg
