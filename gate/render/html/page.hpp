#pragma once

#include <string>
#include <string_view>

#include "gate/render/html/markup.hpp"

namespace kg::render {

/// A whole page that loads nothing from anywhere, in light and dark. `body` goes inside <main>,
/// and may use the colours and classes of page.css. `style` and `script` are the program's own.
std::string page(std::string_view title, const Html& body, std::string_view style = "",
                 std::string_view script = "");

}  // namespace kg::render
