#include "gate/report/saving.hpp"

#include <algorithm>

#include "gate/report/queries.hpp"

namespace kg::report {

double saving(const CostBasis& basis, double speedup) {
  return basis.spend * basis.share * (1 - 1 / speedup);
}

std::optional<CostSpeedup> kernel_speedup(const Index& index, const std::string& kernel) {
  CostSpeedup cost{0, 0, 0};  // sums of the cost per call, as a share of before
  double cells = 0;
  bool any_changed = false;
  for (const Cell* cell : cells_of(index, kernel)) {
    if (!cell->timing || cell->verdict == Speed::untimed) continue;
    const double speedup = is_changed(*cell) ? cell->timing->speedup : 1;
    cost.value += 1 / speedup;
    cost.low += 1 / std::max(cell->timing->speedup_high, speedup);
    cost.high += 1 / std::min(cell->timing->speedup_low, speedup);
    cells += 1;
    any_changed = any_changed || is_changed(*cell);
  }
  if (!any_changed || !is_right(index, kernel)) return std::nullopt;
  return CostSpeedup{cells / cost.value, cells / cost.high, cells / cost.low};
}

}  // namespace kg::report
