#include <algorithm>

#include "gate/render/html/sections.hpp"
#include "gate/render/profile_difference.hpp"
#include "gate/render/wording.hpp"

namespace kg::render {
namespace {

constexpr std::size_t kMostBars = 8;

Html bar(const char* side, double value, double largest, const std::string& text) {
  const double part = largest > 0 ? std::clamp(value / largest, 0.0, 1.0) : 0;
  return markup(R"(<span class="bar"><i class="{0}" style="--part:{1:.4f}"></i>)"
                R"(<span class="unseen">{0} </span>{2}</span>)",
                side, part, text);
}

Html bar_row(const Html& label, const Html& base, const Html& head) {
  return markup("<div class=\"bars\"><span>{}</span><span>{}{}</span></div>\n", label, base, head);
}

Html heading(const char* title) {
  return markup(R"(<h3>{} <span class="muted small"><i class="key base"></i> base )"
                R"(<i class="key head"></i> head</span></h3>)",
                title);
}

Html op_rows(const report::Cell& cell) {
  const std::vector<OpChange> changes = profile_difference(cell, kMostBars);
  if (changes.empty()) return markup(R"(<p class="muted">No single op stands out.</p>)");
  double largest = 0;
  for (const OpChange& op : changes) largest = std::max({largest, op.base_ms, op.head_ms});
  Html rows;
  for (const OpChange& op : changes) {
    rows += bar_row(markup(R"(<code>{}</code> <span class="badge">{}</span>)",
                           clipped(plain_text(op.name), 160), op.change),
                    bar("base", op.base_ms, largest, op_usage(op.base_calls, op.base_ms)),
                    bar("head", op.head_ms, largest, op_usage(op.head_calls, op.head_ms)));
  }
  return rows;
}

}  // namespace

Html profile_section(const Cells& cells) {
  const Cells open = cells_to_explain(cells);
  Html parts;
  for (const report::Cell* cell : cells) {
    if (!is_changed(*cell) || !cell->base_profile || !cell->head_profile) continue;
    parts += markup(R"(<details class="moved"{}><summary>{} <span class="muted">{}</span>)"
                    "</summary>{}</details>",
                    std::ranges::find(open, cell) == open.end() ? "" : " open", label_of(*cell),
                    change_phrase(*cell), op_rows(*cell));
  }
  return markup_if_any("{1}{0}", parts, heading("Where the time moved"));
}

Html memory_section(const Cells& cells) {
  std::uint64_t largest = 0;
  for (const report::Cell* cell : cells) {
    if (cell->memory)
      largest = std::max({largest, cell->memory->base_bytes, cell->memory->head_bytes});
  }
  const auto sized = [&](const char* side, std::uint64_t size) {
    return bar(side, static_cast<double>(size), static_cast<double>(largest), bytes(size));
  };
  Html rows;
  for (const report::Cell* cell : cells) {
    if (!cell->memory) continue;
    const Html over = markup(R"( <span class="badge fail">over the limit</span>)");
    rows +=
        bar_row(markup("{}{}", label_of(*cell), cell->memory->over_limit ? over : Html{}),
                sized("base", cell->memory->base_bytes), sized("head", cell->memory->head_bytes));
  }
  return markup_if_any("{1}{0}", rows, heading("Peak memory of one call"));
}

}  // namespace kg::render
