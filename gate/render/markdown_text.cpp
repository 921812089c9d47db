#include "gate/render/markdown_text.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>

#include "gate/render/stretches.hpp"
#include "gate/support/format.hpp"
#include "gate/support/text.hpp"

namespace kg::render {
namespace {

/// Forges look for mentions and links after Markdown's escapes are undone, so those cannot stop
/// them. A word joiner, which has no width, does.
constexpr std::string_view kJoiner = "\u2060";

bool among(char letter, std::string_view letters) {
  return letters.find(letter) != std::string_view::npos;
}

bool is_digit(char letter) { return std::isdigit(static_cast<unsigned char>(letter)) != 0; }

bool is_alphanumeric(char letter) { return std::isalnum(static_cast<unsigned char>(letter)) != 0; }

/// Whether `before` ends in something that a forge would link up with `next`: `@name`, `#1`, `!1`,
/// `~label`, `:emoji:`, `://`, `www.`, `GH-1` and the like.
bool binds(std::string_view before, char next) {
  if (next == ' ') return false;
  if (among(before.back(), "%$")) return is_alphanumeric(next) || next == '"';
  if (among(before.back(), "@#!~&:^")) return true;
  const std::string word =
      lowered(before.substr(before.size() - std::min<std::size_t>(before.size(), 3)));
  return (word == "www" && next == '.') || ((word == "gh-" || word == "gl-") && is_digit(next));
}

/// A quick action, a list, a heading's underline or an indented block.
bool would_start_a_block(std::string_view line) {
  const std::size_t after_number = line.find_first_not_of("0123456789");
  if (after_number == std::string_view::npos) return false;
  if (after_number == 0) return among(line.front(), "/-+=: ");
  const std::string_view rest = line.substr(after_number);
  return among(rest.front(), ".)") && (rest.size() == 1 || rest[1] == ' ');
}

std::string one_line(std::string_view text, std::size_t width) {
  // No character takes more than four bytes, so what is beyond would be cut anyway.
  return clipped(plain_text(text.substr(0, (width + 1) * 4)), width);
}

std::string inert(std::string_view line) {
  std::string escaped;
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char letter = line[at];
    const char next = at + 1 < line.size() ? line[at + 1] : ' ';
    const bool inside_word = at > 0 && is_alphanumeric(line[at - 1]) && is_alphanumeric(next);
    if (among(letter, "<>&")) {
      escaped += html_escape({&letter, 1});
    } else {
      if (among(letter, "\\|`*[]{}#~$") || (letter == '_' && !inside_word)) escaped += '\\';
      escaped += letter;
    }
    if (binds(line.substr(0, at + 1), next)) escaped += kJoiner;
  }
  return escaped;
}

std::string as_code(std::string_view line) {
  if (line.empty()) return "";
  const bool tame = std::ranges::all_of(
      line, [](char letter) { return is_alphanumeric(letter) || among(letter, " _./:*=+,-()'"); });
  return tame ? fmt::format("`{}`", line) : fmt::format("<code>{}</code>", inert(line));
}

}  // namespace

std::string markdown_text(std::string_view text, std::size_t width) {
  const std::string line = one_line(text, width);
  return std::string(would_start_a_block(line) ? kJoiner : "") + inert(line);
}

std::string markdown_prose(std::string_view text, std::size_t width) {
  const std::string line = one_line(text, width);
  std::string prose(would_start_a_block(line) ? kJoiner : "");
  for (const Stretch& stretch : stretches_of(line)) {
    prose += stretch.is_code ? as_code(stretch.text) : inert(stretch.text);
  }
  return prose;
}

std::string markdown_code(std::string_view text, std::size_t width) {
  return as_code(one_line(text, width));
}

std::string markdown_block(const std::vector<std::string>& lines, std::string_view language,
                           std::size_t width) {
  std::string block = fmt::format("```{}\n", language);
  for (const std::string& text : lines) {
    std::string line = one_line(text, width);
    // GitLab has found quick actions by pattern, which a fence does not always stop.
    const std::size_t first = line.find_first_not_of(' ');
    if (first != std::string::npos && among(line[first], "`/")) line.insert(first, kJoiner);
    block += line + '\n';
  }
  return block + "```\n\n";
}

std::string markdown_row(const std::vector<std::string>& cells) {
  std::string row = "|";
  for (const std::string& cell : cells) row += ' ' + cell + " |";
  return row + '\n';
}

std::string markdown_folded(std::string_view summary, std::string_view content) {
  return fmt::format("<details><summary>{}</summary>\n\n{}\n\n</details>\n\n", summary,
                     content.substr(0, content.find_last_not_of('\n') + 1));
}

}  // namespace kg::render
