#include "gate/render/stretches.hpp"

namespace kg::render {
namespace {

std::size_t lone_backtick(std::string_view text, std::size_t from) {
  std::size_t at = text.find('`', from);
  while (at != std::string_view::npos && text.substr(at).starts_with("``")) {
    at = text.find('`', text.find_first_not_of('`', at));
  }
  return at;
}

}  // namespace

std::vector<Stretch> stretches_of(std::string_view sentence) {
  std::vector<Stretch> stretches;
  for (std::size_t open = 0; (open = lone_backtick(sentence, 0)) != std::string_view::npos;) {
    const std::size_t close = lone_backtick(sentence, open + 1);
    if (close == std::string_view::npos) break;
    stretches.push_back({sentence.substr(0, open)});
    stretches.push_back({sentence.substr(open + 1, close - open - 1), true});
    sentence.remove_prefix(close + 1);
  }
  stretches.push_back({sentence});
  return stretches;
}

}  // namespace kg::render
