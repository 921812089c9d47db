#pragma once

#include <string>
#include <string_view>

#include "gate/support/text.hpp"

namespace kg::config {

/// A file's bytes with line ends that yaml-cpp knows, and plain spaces for no-break ones. Decoding
/// them is left to yaml-cpp. Throws UsageError if they are not text.
std::string tidied(std::string_view bytes, const std::string& origin);

bool is_identifier(std::string_view text);
bool has_control_character(std::string_view text);
/// With control characters escaped, so that it stays on one line of a message.
std::string printable(std::string_view text);
/// Printable, in quotation marks, and cut short if long.
std::string in_quotes(std::string_view text);

}  // namespace kg::config
