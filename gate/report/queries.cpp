#include "gate/report/queries.hpp"

#include <algorithm>

#include "harness/model/checks.hpp"

namespace kg::report {
namespace {

int rank_of(const Cell& cell) {
  if (cell.verdict == Speed::slower) return 0;
  if (cell.memory && cell.memory->over_limit) return 1;
  if (cell.verdict == Speed::undecided) return 2;
  if (cell.verdict == Speed::untimed) return 3;
  return cell.verdict == Speed::same ? 4 : 5;
}

}  // namespace

std::vector<const Cell*> worst_first(const Report& report) {
  std::vector<const Cell*> cells;
  cells.reserve(report.cells.size());
  for (const Cell& cell : report.cells) cells.push_back(&cell);
  // Only results are ordered by size: ranking the others would rank their noise.
  std::ranges::stable_sort(cells, {}, [](const Cell* cell) {
    return std::pair(rank_of(*cell), is_changed(*cell) ? speedup_of(*cell) : 1.0);
  });
  return cells;
}

std::vector<Kernel> kernels_of(const Report& report) {
  std::vector<Kernel> kernels = report.kernels;
  for (const Cell& cell : report.cells) {
    if (std::ranges::find(kernels, cell.kernel, &Kernel::name) == kernels.end()) {
      kernels.push_back({.name = cell.kernel});
    }
  }
  return kernels;
}

std::vector<const Cell*> cells_of(const Report& report, const std::string& kernel) {
  std::vector<const Cell*> cells;
  for (const Cell& cell : report.cells) {
    if (cell.kernel == kernel) cells.push_back(&cell);
  }
  return cells;
}

bool is_changed(const Cell& cell) {
  return cell.timing && (cell.verdict == Speed::faster || cell.verdict == Speed::slower);
}

bool is_skipped(const Cell& cell) {
  return cell.verdict == Speed::untimed && !cell.unchanged.empty();
}

bool is_skipped(const Report& report, const Kernel& kernel) {
  for (const auto* findings : {&report.failures, &report.errors, &report.accepted}) {
    if (std::ranges::count(*findings, kernel.name, &Finding::kernel) > 0) return false;
  }
  const std::vector<const Cell*> cells = cells_of(report, kernel.name);
  return kernel.notes.empty() && !cells.empty() &&
         std::ranges::all_of(cells, [](const Cell* cell) { return is_skipped(*cell); });
}

double speedup_of(const Cell& cell) { return cell.timing ? cell.timing->speedup : 1; }

bool is_about_cost(const Finding& finding) {
  return harness::category_of(finding.check) == harness::Category::cost;
}

bool is_right(const Report& report, const std::string& kernel) {
  return std::ranges::all_of(report.failures, [&](const Finding& failure) {
    return failure.kernel != kernel || is_about_cost(failure);
  });
}

bool can_accept_error(const Finding& error) {
  return error.side == "base" || (error.side == "head" && is_about_cost(error));
}

double slowdown_not_ruled_out(const Report& report) {
  double largest = 0;
  for (const Cell& cell : report.cells) {
    if (cell.verdict != Speed::undecided || !cell.timing) continue;
    largest = std::max(largest, 1 / cell.timing->speedup_low - 1);
  }
  return largest;
}

double budget_to_settle(const Report& report) {
  constexpr double kMargin = 1.25;
  double seconds = 0;
  for (const Cell& cell : report.cells) {
    if (!cell.timing) continue;
    seconds += cell.timing->seconds;
    if (cell.verdict == Speed::undecided) seconds += cell.timing->seconds_to_settle.value_or(0);
  }
  return std::max(seconds * kMargin, 1.0);
}

}  // namespace kg::report
