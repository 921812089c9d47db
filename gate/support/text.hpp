#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace kg {

/// ASCII letters only.
std::string lowered(std::string_view text);
/// Without spaces, tabs and line breaks at either end.
std::string trimmed(std::string_view text);
/// The non-empty parts.
std::vector<std::string> split(std::string_view text, char separator);
/// Each with its line end.
std::vector<std::string_view> lines_of(std::string_view text);
/// With `by` in place of each `part`, which is not empty.
std::string replaced(std::string text, std::string_view part, std::string_view by);
/// Leaves out empty parts.
std::string joined(const std::vector<std::string>& parts, std::string_view separator);

/// One line of valid UTF-8 that a terminal or a CI log shows and does not obey: colour codes are
/// dropped, line breaks become spaces, other control characters are spelled out (`\x1b`), and
/// workflow commands (`::error::`, `##[error]`) are broken by a space. Secrets are hidden.
std::string plain_text(std::string_view text);
/// Each line of `text`, as plain_text(), without empty lines at the end.
std::vector<std::string> plain_lines(std::string_view text);
/// plain_text(), safe in HTML and XML, as content and inside quotes.
std::string html_escape(std::string_view text);
/// One word for a POSIX shell, quoted only where it must be.
std::string shell_word(std::string_view text);

bool is_utf8(std::string_view text);
/// Whether a byte of UTF-8 is other than the first of its character.
bool is_continuation(char byte);
/// The number of characters in valid UTF-8.
std::size_t width_of(std::string_view text);
/// At most `width` characters, ending in `...` where some were cut.
std::string clipped(std::string_view text, std::size_t width);

}  // namespace kg
