#include "gate/run/code_layout.hpp"

#include <fmt/format.h>

#include <cmath>
#include <deque>

#include "gate/support/format.hpp"

namespace kg::run {
namespace {

using report::Speed;

/// Most second timings settle long before this.
constexpr double kLongestLayoutTrial = 30;
/// Where its code lands has not been seen to give a loop more. A larger gain of changed code is not
/// worth building both sides again.
constexpr double kMostGainByLayout = 1.6;

struct Retiming {
  const LayoutTrial& trial;
  std::unique_ptr<harness::PairSource> source;
  report::Cell aligned;
  std::optional<TimedCell> timed;
};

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
bool change_is_gone(const CellTiming& as_built, const Retiming& again) {
  const Speed verdict = again.aligned.verdict;
  if (again.timed->estimate().doubt != stats::Doubt::none || verdict == Speed::slower) return false;
  const report::Timing& timing = again.aligned.timing.value();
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

void weigh_retiming(const Retiming& again, const std::optional<CodeDifference>& code) {
  CellTiming& timed = *again.trial.timed;
  report::Cell& cell = timed.cell;
  const Speed verdict = again.aligned.verdict;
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
    cell.timing = again.aligned.timing;
    return;
  }
  if (is_gain(timed) && verdict == Speed::faster) return;
  const bool is_unsure = verdict == Speed::undecided;
  cell.notes.push_back(
      fmt::format("with the functions and loops of both sides aligned alike, head's time is {}{}{}",
                  signed_percent(1 / again.aligned.timing.value().speedup - 1),
                  !is_unsure       ? ""
                  : is_gain(timed) ? ", too unsure to confirm the gain"
                                   : ", too unsure to clear it",
                  changed_functions(code)));
  if (is_gain(timed)) cell.verdict = Speed::undecided;
}

}  // namespace

bool may_be_layout(const CellTiming& timed) {
  const report::Cell& cell = timed.cell;
  return cell.timing &&
         (cell.verdict == Speed::slower || timed.doubt == stats::Doubt::likely_slower ||
          (is_gain(timed) && !cell.timing->clock));
}

void rule_out_code_layout(const std::vector<LayoutTrial>& trials,
                          const std::optional<CodeDifference>& code, double time_budget,
                          const Clock& clock, Progress& progress) {
  static constexpr const char* kUntried =
      "where its code landed could not be ruled out: aligned, {} {}";
  Budget budget{.total = std::min(time_budget, kLongestLayoutTrial)};
  std::deque<Retiming> all;
  for (const LayoutTrial& trial : trials) {
    if (!is_worth_retiming(*trial.timed, code)) continue;
    report::Cell& cell = trial.timed->cell;
    const TimedCell::Alarms alarms{
        [&cell](const harness::Failure& failure) {
          cell.notes.push_back(fmt::format(kUntried, "head", failure.message));
        },
        [&cell](const harness::Fault& fault) {
          cell.notes.push_back(fmt::format(kUntried, name_of(fault.side), fault.what()));
        }};
    try {
      std::unique_ptr<harness::PairSource> source = trial.aligned_pairs();
      if (!source) continue;
      Retiming& again = all.emplace_back(
          Retiming{trial, std::move(source), {.id = cell.id + ", aligned", .kernel = cell.kernel}});
      again.timed.emplace(*again.source, trial.policy, trial.seed, again.aligned, alarms,
                          trial.life_seconds);
      budget.total += cell.timing.value().seconds;
    } catch (const harness::Fault& fault) {
      // The build would fail alike for every other cell.
      alarms.fault(fault);
      break;
    }
  }
  budget.cells_to_come = static_cast<int>(all.size());
  Scheduler scheduler(clock, progress);
  for (Retiming& again : all) scheduler.add(*again.timed, budget);
  scheduler.finish();
  for (Retiming& again : all) {
    again.timed->write_into_cell();
    again.source->pool().rest();
    if (again.aligned.timing) weigh_retiming(again, code);
  }
}

}  // namespace kg::run
