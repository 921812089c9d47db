#include "gate/run/code_layout.hpp"

#include <fmt/format.h>

#include <cmath>

#include "gate/support/format.hpp"

namespace kg::run {
namespace {

using report::Speed;

/// Where its code lands has not been seen to give a loop more. A larger gain of changed code is not
/// worth building both sides again.
constexpr double kMostGainByLayout = 1.6;

bool is_gain(const CellTiming& timed) { return timed.cell.verdict == Speed::faster; }

bool is_worth_retiming(CellTiming& timed, const std::optional<CodeDifference>& code) {
  if (!code) return !is_gain(timed);
  if (is_gain(timed)) {
    return code->has_moved && !code->aligns_more.head &&
           (code->changed.empty() || timed.cell.timing.value().speedup < kMostGainByLayout);
  }
  if (code->aligns_more.base) {
    timed.cell.notes.emplace_back(
        "base's build aligns functions or loops that head's does not, so where head's code lands "
        "is the change's doing");
    return false;
  }
  return code->has_moved || !code->changed.empty();
}

/// An undecided timing is evidence only if even its worst end is less than half the change.
bool change_is_gone(const CellTiming& as_built, const CellTiming& again) {
  const Speed verdict = again.cell.verdict;
  if (again.doubt != stats::Doubt::none || verdict == Speed::slower) return false;
  const report::Timing& timing = again.cell.timing.value();
  const double half = std::sqrt(as_built.cell.timing.value().speedup);
  if (is_gain(as_built)) return verdict != Speed::faster && timing.speedup_high < half;
  return verdict != Speed::undecided || timing.speedup_low > half;
}

std::string changed_functions(const std::optional<CodeDifference>& code) {
  constexpr std::size_t kMostNamed = 3;
  if (!code || code->changed.empty()) return "";
  std::vector<std::string> names;
  for (const std::string& name : code->changed) {
    if (names.size() < kMostNamed) names.push_back("`" + clipped(name, 60) + "`");
  }
  const std::size_t rest = code->changed.size() - names.size();
  return "; head has other instructions in " + joined(names, ", ") +
         (rest > 0 ? fmt::format(" and {} more", rest) : "");
}

void weigh_retiming(CellTiming& timed, const CellTiming& again,
                    const std::optional<CodeDifference>& code) {
  report::Cell& cell = timed.cell;
  const Speed verdict = again.cell.verdict;
  const bool is_same_code = code && code->changed.empty();
  if (change_is_gone(timed, again)) {
    cell.notes.push_back(fmt::format(
        "as built, head's time is {}{}; these times are of both sides built with aligned functions "
        "and loops, which `-falign-functions=64 -falign-loops=64` gives your own build",
        signed_percent(1 / cell.timing.value().speedup - 1),
        is_same_code
            ? ", but only by where its code landed, since no function's instructions differ"
            : changed_functions(code)));
    timed.doubt = stats::Doubt::none;
    // What is slower as it ships has not been shown to be faster.
    cell.verdict = verdict == Speed::faster ? Speed::undecided : verdict;
    cell.timing = again.cell.timing;
    return;
  }
  if (is_gain(timed) && verdict == Speed::faster) return;
  const bool is_unsure = verdict == Speed::undecided;
  cell.notes.push_back(
      fmt::format("with the functions and loops of both sides aligned alike, head's time is {}{}{}",
                  signed_percent(1 / again.cell.timing.value().speedup - 1),
                  !is_unsure       ? ""
                  : is_gain(timed) ? ", too unsure to confirm the gain"
                                   : ", too unsure to clear it",
                  changed_functions(code)));
  if (is_gain(timed)) cell.verdict = Speed::undecided;
}

}  // namespace

bool may_be_layout(const CellTiming& timed) {
  return timed.looks_slower() || (is_gain(timed) && timed.cell.timing && !timed.cell.timing->clock);
}

void rule_out_code_layout(std::vector<Retrial> trials, const std::optional<CodeDifference>& code,
                          double time_budget, const Clock& clock, Progress& progress) {
  std::erase_if(trials, [&](const Retrial& each) {
    return !may_be_layout(*each.timed) || !is_worth_retiming(*each.timed, code);
  });
  const auto weigh = [&](CellTiming& timed, const CellTiming& again) {
    weigh_retiming(timed, again, code);
  };
  time_again(trials, {"where its code landed", "aligned", weigh}, time_budget, clock, progress);
}

}  // namespace kg::run
