#include <algorithm>

#include "gate/render/cost.hpp"
#include "gate/render/html/assets.hpp"
#include "gate/render/html/sections.hpp"
#include "gate/render/profile_difference.hpp"
#include "gate/render/wording.hpp"

namespace kg::render {
namespace {

constexpr std::size_t kMostOps = 8;

/// Each option's data attributes fill the fields of the same names.
Html op_options(const report::Report& report) {
  Html groups;
  for (const report::Cell* cell : cells_to_explain(worst_first(report))) {
    if (!cell->head_profile) continue;
    const std::vector<report::Op>& ops = cell->head_profile->ops;
    Html options;
    for (std::size_t i = 0; i < std::min(ops.size(), kMostOps); ++i) {
      options += markup(R"(<option data-share="{:.2f}">{} ({})</option>)", 100 * ops[i].share,
                        clipped(plain_text(ops[i].name), 60), percent(ops[i].share));
    }
    groups += markup_if_any(R"(<optgroup label="{1}">{0}</optgroup>)", options, cell->id);
  }
  return groups;
}

Html speedup_option(const std::string& name, const report::CostSpeedup& speedup,
                    const std::optional<report::CostBasis>& cost) {
  const Html basis =
      cost ? markup(R"( data-spend="{}" data-share="{:g}" data-currency="{}" data-period="{}")",
                    cost->spend, 100 * cost->share, cost->currency, cost->period)
           : Html{};
  return markup(R"(<option data-speedup="{0:.3g}" data-exact="{0}" data-low="{1}" data-high="{2}")"
                "{3}>{4}</option>",
                speedup.value, speedup.low, speedup.high, basis, name);
}

Html speedup_options(const report::Index& index) {
  Html options;
  for (const report::Kernel& kernel : kernels_of(index.report)) {
    const std::optional<report::CostSpeedup> overall = kernel_speedup(index, kernel.name);
    if (!overall) continue;
    const Cells cells = cells_of(index, kernel.name);
    if (cells.size() > 1)
      options += speedup_option(kernel.name + ", all cells", *overall, kernel.cost);
    for (const report::Cell* cell : cells) {
      if (!cell->timing || !is_changed(*cell)) continue;
      const report::Timing& timing = *cell->timing;
      options += speedup_option(cell->id, {timing.speedup, timing.speedup_low, timing.speedup_high},
                                kernel.cost);
    }
  }
  return options;
}

Html picker(const char* label, const Html& options) {
  return markup_if_any(R"(<label class="wide">{1}<select name="measured">{0})"
                       R"(<option value="own">Your own numbers</option></select></label>)",
                       options, label);
}

}  // namespace

Html calculators(const report::Index& index) {
  return markup(assets::calculators_html, picker("An op in head", op_options(index.report)),
                picker("A measured speedup", speedup_options(index)));
}

}  // namespace kg::render
