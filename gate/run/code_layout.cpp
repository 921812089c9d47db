#include "gate/run/code_layout.hpp"

#include <fmt/format.h>

#include <cmath>

#include "gate/support/format.hpp"

namespace kg::run {
namespace {

/// Most second timings settle long before this.
constexpr double kLongestLayoutTrial = 30;

/// An undecided timing is evidence only if even its worst end is less than half the slowdown.
bool slowdown_is_gone(const report::Timing& as_built, const CellTiming& aligned) {
  const report::Cell& cell = aligned.cell;
  if (aligned.doubt != stats::Doubt::none || cell.verdict == report::Speed::slower) return false;
  return cell.verdict != report::Speed::undecided ||
         cell.timing.value().speedup_low > std::sqrt(as_built.speedup);
}

/// Throws Fault and Failure. Nothing where there is no other layout.
std::optional<CellTiming> time_aligned(const report::Cell& cell, const LayoutTrial& trial,
                                       const Clock& clock, Progress& progress) {
  const std::unique_ptr<harness::PairSource> source = trial.aligned_pairs();
  if (!source) return std::nullopt;
  report::Cell aligned{.id = cell.id + ", aligned", .kernel = cell.kernel};
  TimedCell timed(*source, trial.policy, trial.seed, aligned,
                  {[](const harness::Failure& failure) { throw harness::Failure(failure); },
                   [](const harness::Fault& fault) { throw harness::Fault(fault); }});
  Budget budget{.total = std::max(cell.timing.value().seconds,
                                  std::min(trial.time_budget, kLongestLayoutTrial)),
                .cells_to_come = 1};
  Scheduler scheduler(clock, progress);
  scheduler.add(timed, budget);
  scheduler.finish();
  timed.write_into_cell();
  source->pool().rest();
  return CellTiming{aligned, timed.estimate().doubt};
}

}  // namespace

void rule_out_code_layout(CellTiming& timed, const LayoutTrial& trial, const Clock& clock,
                          Progress& progress) {
  constexpr const char* kUntried = "where its code landed could not be ruled out: aligned, {} {}";
  report::Cell& cell = timed.cell;
  std::optional<CellTiming> aligned;
  try {
    aligned = time_aligned(cell, trial, clock, progress);
  } catch (const harness::Fault& fault) {
    cell.notes.push_back(fmt::format(kUntried, name_of(fault.side), fault.what()));
  } catch (const harness::Failure& failure) {
    cell.notes.push_back(fmt::format(kUntried, "head", failure.message));
  }
  if (!aligned || !aligned->cell.timing) return;
  const report::Timing as_built = cell.timing.value();
  if (slowdown_is_gone(as_built, *aligned)) {
    timed.doubt = stats::Doubt::none;
    cell.verdict = aligned->cell.verdict;
    cell.timing = aligned->cell.timing;
    cell.notes.push_back(fmt::format(
        "as built, head's time is {}, but only by where its code landed; these times are of both "
        "sides built with aligned functions and loops, which `-falign-functions=64 "
        "-falign-loops=64` gives your own build",
        signed_percent(1 / as_built.speedup - 1)));
  } else {
    cell.notes.push_back(fmt::format(
        "with the functions and loops of both sides aligned alike, head's time is {}{}",
        signed_percent(1 / aligned->cell.timing->speedup - 1),
        aligned->cell.verdict == report::Speed::undecided ? ", too unsure to clear it" : ""));
  }
}

}  // namespace kg::run
