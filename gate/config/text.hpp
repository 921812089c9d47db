#pragma once

#include <string>
#include <string_view>

namespace kg::config {

/// A file's bytes as UTF-8 with Unix line ends, from UTF-8, UTF-16 or UTF-32 with any line ends.
/// Throws UsageError if they are not text.
std::string decoded(std::string_view bytes, const std::string& origin);

bool is_utf8(std::string_view text);
bool is_identifier(std::string_view text);
bool has_control_character(std::string_view text);
std::string lowered(std::string_view text);
std::string trimmed(std::string_view text);
/// With control characters escaped, so that it stays on one line of a message.
std::string printable(std::string_view text);
/// Printable, in quotation marks, and cut short if long.
std::string in_quotes(std::string_view text);

}  // namespace kg::config
