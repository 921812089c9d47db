#include "gate/render/screen.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "gate/support/format.hpp"

namespace kg::render {

void Screen::line(std::size_t indent, const Spans& spans) {
  std::size_t spaces = indent;
  for (const Span& span : spans) {
    if (span.text.empty()) continue;
    text_.append(spaces, ' ');
    put(plain_text(span.text), span.ink);
    spaces = 1;
  }
  if (std::ranges::any_of(spans, [](const Span& span) { return !span.text.empty(); })) end_line();
}

void Screen::gap() {
  if (!text_.empty() && !text_.ends_with("\n\n")) text_ += '\n';
}

void Screen::table(std::size_t indent, const std::string& alignment,
                   const std::vector<Spans>& rows) {
  // One long name pushes its own row out, and not all the others.
  constexpr std::size_t kWidestColumn = 64;
  std::vector<std::size_t> widths(alignment.size());
  for (const Spans& row : rows) {
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::size_t width = std::min(width_of(plain_text(row[i].text)), kWidestColumn);
      widths.at(i) = std::max(widths.at(i), width);
    }
  }
  for (const Spans& row : rows) {
    text_.append(indent, ' ');
    for (std::size_t i = 0; i < row.size(); ++i) {
      const std::string text = plain_text(row[i].text);
      const std::size_t padding = widths[i] - std::min(widths[i], width_of(text));
      if (alignment[i] == 'r') text_.append(padding, ' ');
      put(text, row[i].ink);
      text_.append(alignment[i] == 'r' ? 2 : padding + 2, ' ');
    }
    end_line();
  }
}

void Screen::put(const std::string& text, Ink ink) {
  constexpr std::array kCodes{"", "1", "2", "1;32", "1;31", "1;33"};
  const bool inked = colour_ && ink != Ink::plain && !text.empty();
  text_ += inked ? fmt::format("\x1b[{}m{}\x1b[0m", kCodes.at(static_cast<std::size_t>(ink)), text)
                 : text;
}

void Screen::end_line() {
  text_.erase(text_.find_last_not_of(' ') + 1);
  text_ += '\n';
}

Spans headings(const std::vector<std::string>& names) {
  Spans row;
  for (const std::string& name : names) row.push_back({name, Ink::dim});
  return row;
}

}  // namespace kg::render
