#include "harness/verify/checks/checks.hpp"
#include "harness/verify/checks/edge_trials.hpp"

namespace kg::harness::checks {
namespace {

constexpr const char* kSizeHint =
    "if the kernel is not meant for a size, say so in `dims:` (min, max, multiple_of)";

void attempt_with_hint(TrialRunner& trials, const std::vector<Trial>& all, const char* hint) {
  try {
    trials.attempt_all(all, 4);
  } catch (Failure& failure) {
    failure.details.emplace_back(hint);
    throw;
  }
}

/// A read outside a tensor changes no result, and crashes only on the day that a page ends there.
void attempt_guarded(TrialRunner& trials, std::vector<Trial> all, Guard guard, const char* hint) {
  // A base that reads past its inputs crashes in most of these, and each crash takes a new process.
  constexpr int kMostInconclusive = 24;
  all.insert(all.begin(), trials.trial());
  const int before = trials.tally().inconclusive;
  for (Trial& trial : all) {
    if (guard == Guard::at_end && trials.tally().inconclusive - before >= kMostInconclusive) return;
    trial.guard = guard;
    attempt_with_hint(trials, {trial}, hint);
    if (trials.out_of_effort()) return;
  }
}

}  // namespace

std::string edge_cases(TrialRunner& trials) {
  const std::vector<Argument> movable = movable_inputs(trials);
  std::vector<Trial> sizes = awkward_sizes(trials);
  const bool guards = trials.sides.has_guard_pages;
  if (sizes.empty() && movable.empty() && !guards)
    return "the kernel has no size or layout that may vary";

  attempt_with_hint(
      trials, other_layouts(trials, movable),
      "if the kernel only ever gets dense inputs, promise that with `layout: contiguous`");
  attempt_with_hint(trials, sizes, kSizeHint);
  if (guards) {
    std::ranges::move(every_length(trials), std::back_inserter(sizes));
    // These start on a page, which keeps any promise of alignment.
    attempt_guarded(trials, sizes, Guard::at_start, kSizeHint);
    attempt_guarded(trials, sizes, Guard::at_end,
                    "if every input starts on a 64-byte boundary, and may be read up to the next, "
                    "promise that with `layout: contiguous`");
    attempt_with_hint(trials, with_common_bytes(trials, sizes), kSizeHint);
  }
  trials.attempt_leniently(laid_out(trials, movable, {Trial::Layout::far}), "at offsets past 2^31");
  attempt_vast_tables(trials);
  std::string layouts = movable.empty() ? "" : "other layouts of " + listed(movable);
  if (guards) layouts += layouts.empty() ? "guard pages" : ", and guard pages";
  if (sizes.empty()) return layouts;
  return std::to_string(sizes.size()) + " awkward sizes" +
         (layouts.empty() ? "" : ", and " + layouts);
}

}  // namespace kg::harness::checks
