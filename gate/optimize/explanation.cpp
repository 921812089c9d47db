#include "gate/optimize/explanation.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/render/wording.hpp"
#include "gate/support/format.hpp"

namespace kg::optimize {

std::vector<std::string> timing_lines(const report::Report& report, const std::string& kernel) {
  constexpr std::size_t kMostLines = 12;
  std::vector<std::string> lines;
  for (const report::Cell* cell : report::worst_first(report)) {
    if (cell->kernel != kernel || !cell->timing || lines.size() == kMostLines) continue;
    const render::CellText text = render::text_of(*cell);
    lines.push_back(
        plain_text(fmt::format("{}: {} to {}, {}, {} {}{}", label_of(*cell), text.base, text.head,
                               render::change_phrase(*cell), render::interval_heading({cell}),
                               text.interval, cell->memory ? ", peak memory " + text.memory : "")));
  }
  return lines;
}

std::string setting_of(const report::Report& report, const std::string& kernel) {
  const auto found = std::ranges::find(report.kernels, kernel, &report::Kernel::name);
  return plain_text(
      joined({render::machine_line(report.machine),
              found != report.kernels.end() ? render::software_line(found->head) : ""},
             "; "));
}

std::string quoted_for_a_commit(const std::vector<std::string>& lines) {
  std::string text;
  for (const std::string& line : lines) {
    text += line.empty() ? ">" : "> ";
    const std::string lower = lowered(line);
    for (std::size_t at = 0; at < line.size(); ++at) {
      const std::string_view before = std::string_view(lower).substr(0, at);
      const std::string_view rest = std::string_view(lower).substr(at);
      const auto follows = [&](const char* mark) { return before.ends_with(mark); };
      const auto starts = [&](const char* word) { return rest.starts_with(word); };
      const bool refers = std::isalnum(static_cast<unsigned char>(line[at])) != 0 &&
                          std::ranges::any_of(std::array{"#", "@", "!", "gh-", "://"}, follows);
      const bool skips =
          follows("[") && std::ranges::any_of(std::array{"skip", "ci", "no ", "actions"}, starts);
      text += refers || skips ? std::string{' ', line[at]} : std::string{line[at]};
    }
    text += '\n';
  }
  return text;
}

}  // namespace kg::optimize
