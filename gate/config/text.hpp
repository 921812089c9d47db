#pragma once

#include <string>
#include <string_view>

#include "gate/support/text.hpp"

namespace kg::config {

bool is_identifier(std::string_view text);
bool has_control_character(std::string_view text);
/// With control characters escaped, so that it stays on one line of a message.
std::string printable(std::string_view text);
/// Printable, in quotation marks, and cut short if long.
std::string in_quotes(std::string_view text);

}  // namespace kg::config
