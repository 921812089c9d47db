#include "gate/render/html/page.hpp"

#include "gate/render/html/assets.hpp"

namespace kg::render {

std::string page(std::string_view title, const Html& body, std::string_view style,
                 std::string_view script) {
  return fmt::format(fmt::runtime(assets::page_html), fmt::arg("title", html_escape(title)),
                     fmt::arg("style", std::string(assets::page_css).append(style)),
                     fmt::arg("body", body.text),
                     fmt::arg("script", std::string(assets::page_js).append(script)));
}

}  // namespace kg::render
