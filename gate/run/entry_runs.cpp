#include "gate/run/entry_runs.hpp"

#include <algorithm>
#include <atomic>
#include <future>
#include <set>

#include "gate/run/warnings.hpp"
#include "gate/support/errors.hpp"

namespace kg::run {
namespace {

/// A lane begins by importing torch, which takes about as long as verifying this many small
/// kernels.
constexpr std::size_t kKernelsWorthALane = 3;

void add_to(report::Report& whole, const EntryRun& run) {
  const auto move_all = [](auto& from, auto& to) {
    std::ranges::move(from, std::back_inserter(to));
  };
  Conclusion found = run.conclusion();
  whole.kernels.push_back(std::move(found.kernel));
  move_all(found.cells, whole.cells);
  move_all(found.failures, whole.failures);
  move_all(found.errors, whole.errors);
  move_all(found.accepted, whole.accepted);
  if (!run.plan().runs_here) return;
  if (auto warning = debug_build_warning(run.plan().head_location, run.plan().spec.settings)) {
    warn_once(whole, *warning);
  }
  for (const harness::Side side : harness::kSides) {
    const std::optional<harness::Provenance>& origin = run.evidence().seen.origin[side];
    if (origin && !origin->gpu.empty()) whole.machine.gpu = origin->gpu;
    if (origin && origin->debug_build) warn_once(whole, debug_torch_warning(side));
  }
}

class Runs {
 public:
  Runs(const Context& context, int& timed_cells)
      : context_(context), timed_cells_(timed_cells), foreseen_cells_(timed_cells) {
    for (const PlannedEntry& plan : context.plan.entries) {
      runs_.push_back(std::make_unique<EntryRun>(context, plan));
    }
  }

  harness::Lines run(report::Report& report) {
    // Every verdict of the run depends on how many cells there are.
    for (const auto& run : runs_) {
      if (run->plan().cells.empty()) run->prepare();
    }
    refuse_misuse();
    verify_side_by_side();
    const auto may_skip = [](const auto& run) { return run->plan().spec.skip_unchanged; };
    if (std::ranges::count_if(runs_, may_skip) > 1) {
      for (const auto& run : runs_) verify_and_rest(*run);
    }
    for (const auto& run : runs_) {
      run->verify();
      refuse_misuse();
      timed_cells_ = foreseen_cells_;
      for (const auto& each : runs_) timed_cells_ += each->unforeseen_cells();
      run->begin_timing();
    }
    refuse_misuse();
    context_.scheduler.finish();
    harness::Lines ran;
    for (const auto& run : runs_) {
      run->finish_timing();
      add_to(report, *run);
      harness::add_lines(ran, run->evidence().seen.ran);
    }
    return ran;
  }

 private:
  /// Bad usage ends the run with no report, which must not cost a failure that has been found.
  void refuse_misuse() const {
    const auto misused =
        std::ranges::find_if(runs_, [](const auto& run) { return !run->misuse().empty(); });
    const auto fails = [](const auto& run) { return !run->conclusion().failures.empty(); };
    if (misused != runs_.end() && std::ranges::none_of(runs_, fails)) {
      throw UsageError((*misused)->misuse());
    }
  }

  static void verify_and_rest(EntryRun& run, harness::Lane* lane = nullptr) {
    try {
      run.verify(lane);
    } catch (...) {
      run.rest();
      throw;
    }
    run.rest();
  }

  void verify_side_by_side() {
    std::vector<std::unique_ptr<EntryRun>*> waiting;
    std::vector<EntryRun*> builders;
    std::set<std::pair<std::string, std::string>> builds{{"", ""}};
    for (std::unique_ptr<EntryRun>& run : runs_) {
      const PlannedEntry& plan = run->plan();
      if (!plan.runs_here || !plan.fits_a_lane) continue;
      if (builds.emplace(plan.spec.location.build, plan.head_location.build).second) {
        builders.push_back(run.get());
      } else {
        waiting.push_back(&run);
      }
    }
    const Workshop& workshop = context_.workshop;
    const std::size_t lanes = std::min(workshop.most_lanes, waiting.size() / kKernelsWorthALane);
    if (lanes < 2) return;
    // A build wants the machine to itself, and may install into the interpreter.
    for (EntryRun* const run : builders) verify_and_rest(*run);

    std::atomic<std::size_t> next = 0;
    const auto work = [&](const Workshop::OpenLane& open) {
      for (std::size_t index = next++; index < waiting.size(); index = next++) {
        std::unique_ptr<EntryRun>& run = *waiting[index];
        const int starved = open.starved_workers();
        verify_and_rest(*run, open.lane);
        // What ran out of time or memory beside others gets a turn alone, and only that counts.
        if (open.starved_workers() != starved)
          run = std::make_unique<EntryRun>(context_, run->plan());
      }
    };
    std::vector<std::future<void>> threads;
    while (threads.size() < lanes) {
      threads.push_back(std::async(std::launch::async, workshop.with_lane, work));
    }
    for (std::future<void>& thread : threads) thread.get();
    for (std::unique_ptr<EntryRun>* const run : waiting) verify_and_rest(**run);
  }

  const Context& context_;
  int& timed_cells_;
  int foreseen_cells_;
  std::vector<std::unique_ptr<EntryRun>> runs_;
};

}  // namespace

harness::Lines run_entries(const Context& context, int& timed_cells, report::Report& report) {
  return Runs(context, timed_cells).run(report);
}

}  // namespace kg::run
