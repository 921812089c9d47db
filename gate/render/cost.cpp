#include "gate/render/cost.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/render/wording.hpp"
#include "gate/support/format.hpp"

namespace kg::render {
namespace {

/// ` (a to b)`, or nothing where both ends read alike.
std::string range(const std::string& from, const std::string& to) {
  return from == to ? "" : fmt::format(" ({} to {})", from, to);
}

std::string per_call(const Speedup& speedup) {
  return fmt::format("{} of before{}", percent(1 / speedup.value),
                     range(percent(1 / speedup.high), percent(1 / speedup.low)));
}

std::string amount(const report::CostBasis& basis, double value) {
  return money(value, basis.currency);
}

std::string per_period(const report::CostBasis& basis) {
  if (basis.period.empty()) return "";
  return (basis.period == "hour" ? " an " : " a ") + basis.period;
}

}  // namespace

double saving(const report::CostBasis& basis, double speedup) {
  return basis.spend * basis.share * (1 - 1 / speedup);
}

bool is_right(const report::Report& report, const std::string& kernel) {
  return std::ranges::none_of(report.failures, [&](const report::Finding& failure) {
    return failure.kernel == kernel && failure.check != "speed" && failure.check != "peak_memory";
  });
}

std::optional<Speedup> kernel_speedup(const report::Report& report, const std::string& kernel) {
  Speedup cost{0, 0, 0};  // sums of the cost per call, as a share of before
  double cells = 0;
  bool any_changed = false;
  for (const report::Cell* cell : cells_of(report, kernel)) {
    if (!cell->timing || cell->verdict == report::Speed::untimed) continue;
    const double speedup = is_changed(*cell) ? cell->timing->speedup : 1;
    cost.value += 1 / speedup;
    cost.low += 1 / std::max(cell->timing->speedup_high, speedup);
    cost.high += 1 / std::min(cell->timing->speedup_low, speedup);
    cells += 1;
    any_changed = any_changed || is_changed(*cell);
  }
  if (!any_changed || !is_right(report, kernel)) return std::nullopt;
  return Speedup{cells / cost.value, cells / cost.high, cells / cost.low};
}

std::string saving_phrase(const report::CostBasis& basis, const Speedup& speedup) {
  const bool saves = speedup.value >= 1;
  const auto size = [&](double at) { return amount(basis, (saves ? 1 : -1) * saving(basis, at)); };
  return fmt::format(
      "{} {}{}{}", saves ? "saves" : "adds", size(speedup.value), per_period(basis),
      range(size(saves ? speedup.low : speedup.high), size(saves ? speedup.high : speedup.low)));
}

std::string cost_line(const report::Report& report, const report::Kernel& kernel) {
  const std::optional<Speedup> speedup = kernel_speedup(report, kernel.name);
  if (!kernel.cost || !speedup) return "";
  return fmt::format(
      "A call costs {} of before. At {} of {}{}, that {}. Arithmetic, not a promise.",
      percent(1 / speedup->value), percent(kernel.cost->share),
      amount(*kernel.cost, kernel.cost->spend), per_period(*kernel.cost),
      saving_phrase(*kernel.cost, *speedup));
}

std::string cost_text(const report::CostBasis& basis, const Speedup& speedup) {
  return fmt::format(
      "Speedup        {}{}\n"
      "Cost per call  {}\n"
      "Spend          {}{}, of which {} is in this kernel\n"
      "Result         {}, {} of the spend\n"
      "This is arithmetic, not a promise: spend x share x (1 - 1/speedup).\n",
      ratio(speedup.value), range(ratio(speedup.low), ratio(speedup.high)), per_call(speedup),
      plain_text(amount(basis, basis.spend)), plain_text(per_period(basis)), percent(basis.share),
      plain_text(saving_phrase(basis, speedup)),
      percent(std::abs(basis.share * (1 - 1 / speedup.value))));
}

}  // namespace kg::render
