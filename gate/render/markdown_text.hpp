#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

/// Other people's text inside Markdown. Whatever it holds, a forge shows it and does no more: no
/// markup, link, mention, reference, emoji, workflow command or GitLab quick action gets through.
namespace kg::render {

/// One line of prose, of `width` characters at most. Also safe in a table's cell.
std::string markdown_text(std::string_view text, std::size_t width = 600);
/// The same for a sentence, with what stands between backticks in code font.
std::string markdown_prose(std::string_view text, std::size_t width = 600);
/// A name in code font.
std::string markdown_code(std::string_view text, std::size_t width = 160);
/// A fenced block that none of the lines can close. It ends in a blank line.
std::string markdown_block(const std::vector<std::string>& lines,
                           std::string_view language = "text", std::size_t width = 400);

/// These take Markdown, so their cells and content must be escaped already.
std::string markdown_row(const std::vector<std::string>& cells);
/// A `<details>` section. `summary` is HTML.
std::string markdown_folded(std::string_view summary, std::string_view content);

}  // namespace kg::render
