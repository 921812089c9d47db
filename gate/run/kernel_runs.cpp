#include "gate/run/kernel_runs.hpp"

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

/// One kernel's run, with a report of its own, so that no two threads write to one.
struct Part {
  Part(const Context& whole, const Workshop& workshop, const PlannedKernel& plan)
      : plan(plan),
        found{.seed = whole.report.seed},
        context{whole.request,  whole.plan,  whole.accepts,   found,
                whole.progress, whole.clock, whole.scheduler, whole.shared_budget},
        run(context, plan, workshop.make(plan)) {}

  const PlannedKernel& plan;
  report::Report found;
  Context context;
  KernelRun run;
  bool verified = false;
};

void add_part(report::Report& whole, report::Report& part) {
  const auto move_all = [](auto& from, auto& to) {
    std::ranges::move(from, std::back_inserter(to));
  };
  move_all(part.kernels, whole.kernels);
  move_all(part.cells, whole.cells);
  move_all(part.failures, whole.failures);
  move_all(part.errors, whole.errors);
  for (report::Warning& warning : part.warnings) warn_once(whole, std::move(warning));
  if (!part.machine.gpu.empty()) whole.machine.gpu = part.machine.gpu;
}

class Runs {
 public:
  Runs(const Context& context, const Workshop& workshop, int& timed_cells)
      : context_(context), workshop_(workshop), timed_cells_(timed_cells) {}

  void run() {
    for (const PlannedKernel& plan : context_.plan.kernels) {
      parts_.push_back(make_part(plan));
    }
    for (const auto& part : parts_) timed_cells_ += part->run.discover();
    start();
    context_.scheduler.finish();
    for (const auto& part : parts_) part->run.finish();
  }

  void report() {
    for (const auto& part : parts_) add_part(context_.report, part->found);
  }

 private:
  std::unique_ptr<Part> make_part(const PlannedKernel& plan) {
    auto part = std::make_unique<Part>(context_, workshop_, plan);
    part->context.others_have_failed = [this] {
      return !in_lanes_ && std::ranges::any_of(parts_, [](const auto& each) {
        return !each->found.failures.empty();
      });
    };
    return part;
  }

  void start() {
    verify_side_by_side();
    // A verdict needs less evidence once it is known how few cells there are.
    const auto may_skip = [](const auto& part) { return part->plan.spec.skip_unchanged; };
    if (std::ranges::count_if(parts_, may_skip) > 1) {
      for (const auto& part : parts_) verify_and_rest(*part);
    }
    for (const auto& part : parts_) timed_cells_ -= part->run.skipped_cells();
    for (const auto& part : parts_) {
      if (!part->verified) {
        part->run.verify();
        timed_cells_ -= part->run.skipped_cells();
      }
      part->run.begin_timing();
    }
  }

  static void verify_and_rest(Part& part) {
    if (std::exchange(part.verified, true)) return;
    part.run.verify();
    part.run.target().rest();
  }

  void verify_side_by_side() {
    std::vector<std::unique_ptr<Part>*> waiting;
    std::vector<Part*> builders;
    std::set<std::pair<std::string, std::string>> builds{{"", ""}};
    for (std::unique_ptr<Part>& part : parts_) {
      const PlannedKernel& plan = part->plan;
      if (!plan.runs_here || !part->run.target().fits_a_lane()) continue;
      if (builds.emplace(plan.spec.location.build, plan.head_location.build).second) {
        builders.push_back(part.get());
      } else {
        waiting.push_back(&part);
      }
    }
    const std::size_t lanes = std::min(workshop_.most_lanes, waiting.size() / kKernelsWorthALane);
    if (lanes < 2) return;
    // A build wants the machine to itself, and may install into the interpreter.
    for (Part* const part : builders) verify_and_rest(*part);

    std::atomic<std::size_t> next = 0;
    const auto work = [&](harness::Lane& lane) {
      for (std::size_t index = next++; index < waiting.size(); index = next++) {
        verify_in(lane, *waiting[index]);
      }
    };
    in_lanes_ = true;
    std::vector<std::future<void>> threads;
    while (threads.size() < lanes) {
      threads.push_back(std::async(std::launch::async, workshop_.with_lane, work));
    }
    for (std::future<void>& thread : threads) thread.get();
    in_lanes_ = false;
    for (std::unique_ptr<Part>* const part : waiting) verify_and_rest(**part);
  }

  void verify_in(harness::Lane& lane, std::unique_ptr<Part>& part) {
    harness::Target& target = part->run.target();
    target.enter(lane);
    try {
      part->run.verify();
      part->verified = true;
    } catch (const UsageError&) {
      // Whether it ends the run depends on what the others find.
      part->verified = false;
    } catch (...) {
      target.leave_lane();
      throw;
    }
    // What ran out of time or memory beside others gets a turn alone, and only that counts.
    if (target.leave_lane() == harness::Stay::starved || !part->verified) {
      part->run.withdraw();
      part = make_part(part->plan);
    }
  }

  const Context& context_;
  const Workshop& workshop_;
  int& timed_cells_;
  bool in_lanes_ = false;
  std::vector<std::unique_ptr<Part>> parts_;
};

}  // namespace

void run_kernels(const Context& context, const Workshop& workshop, int& timed_cells) {
  Runs runs(context, workshop, timed_cells);
  try {
    runs.run();
  } catch (...) {
    runs.report();
    throw;
  }
  runs.report();
}

}  // namespace kg::run
