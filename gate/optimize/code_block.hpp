#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace kg::optimize {

/// The replacement for `file` in a reply: the longest closed fenced block that is labelled with
/// the file's language, or else with none. `audit` repeats this, so it depends on nothing more.
std::optional<std::string> code_in(std::string_view reply, std::string_view file);

/// The start of what a reply says outside its blocks of code, as plain lines.
std::vector<std::string> prose_in(std::string_view reply);

/// `file`'s content in a fence that the content cannot close.
std::string fenced(std::string_view content, std::string_view file);

}  // namespace kg::optimize
