#include "gate/render/cost.hpp"

#include <fmt/format.h>

#include <cmath>

#include "gate/support/format.hpp"

namespace kg::render {
namespace {

/// ` (a to b)`, or nothing where both ends read alike.
std::string range(const std::string& from, const std::string& to) {
  return from == to ? "" : fmt::format(" ({} to {})", from, to);
}

std::string per_call(const report::CostSpeedup& speedup) {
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

std::string saving_phrase(const report::CostBasis& basis, const report::CostSpeedup& speedup) {
  const bool saves = speedup.value >= 1;
  const auto size = [&](double at) { return amount(basis, (saves ? 1 : -1) * saving(basis, at)); };
  return fmt::format(
      "{} {}{}{}", saves ? "saves" : "adds", size(speedup.value), per_period(basis),
      range(size(saves ? speedup.low : speedup.high), size(saves ? speedup.high : speedup.low)));
}

std::string cost_line(const report::Index& index, const report::Kernel& kernel) {
  const std::optional<report::CostSpeedup> speedup = kernel_speedup(index, kernel.name);
  if (!kernel.cost || !speedup) return "";
  return fmt::format(
      "A call costs {} of before. At {} of {}{}, that {}. Arithmetic, not a promise.",
      percent(1 / speedup->value), percent(kernel.cost->share),
      amount(*kernel.cost, kernel.cost->spend), per_period(*kernel.cost),
      saving_phrase(*kernel.cost, *speedup));
}

std::string cost_text(const report::CostBasis& basis, const report::CostSpeedup& speedup) {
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
