#pragma once

#include <deque>

#include "gate/run/accepts.hpp"
#include "gate/run/kernel_report.hpp"
#include "gate/run/scheduler.hpp"
#include "harness/targets/target.hpp"

namespace kg::run {

/// What the kernels of one run share.
struct Context {
  const Request& request;
  const Plan& plan;
  const Accepts& accepts;
  report::Report& report;
  Progress& progress;
  const Clock& clock;
  Scheduler& scheduler;
  Budget& shared_budget;
  /// Where `report` holds only one kernel's findings.
  std::function<bool()> others_have_failed = [] { return false; };
};

/// One target's way through the gate: build, verify, measure memory, time.
class KernelRun {
 public:
  KernelRun(const Context& context, const PlannedKernel& plan,
            std::unique_ptr<harness::Target> target);

  /// Builds a suite, to learn its cells. Gives the number that are timed, in all shards together,
  /// which every verdict of the run depends on. A kernel's are in the plan already.
  int discover();
  /// All that comes before a compile or a clock.
  void verify();
  /// Those that verify() found to be out of the change's reach, and that will not be timed.
  [[nodiscard]] int skipped_cells() const { return skipped_cells_; }
  /// After verify(): compiles, and each cell's first turn of sampling.
  void begin_timing();
  /// Gives up its cells' part of the budget, for another run of the kernel to take its place.
  void withdraw() { expect_timed_cells(0); }
  harness::Target& target() { return *target_; }
  /// Once sampling has ended: verdicts, profiles, and the kernel's place in the report.
  void finish();

 private:
  struct Slot {
    std::size_t index = 0;
    harness::TargetCell outline;
    report::Cell cell;
    std::unique_ptr<harness::PairSource> source;
    std::optional<TimedCell> timed;
    bool runs = false;
    bool concluded = false;
  };

  /// Takes the cells as the target now knows them, and tells the budget how many are to come.
  void list_cells();
  void expect_timed_cells(int count);
  /// Whether head has a kernel that base has not.
  bool is_added();
  /// Each gives false, after recording why, if nothing more can be done.
  bool assemble(bool head_alone);
  bool verify_groups();
  void verify_group(std::size_t group, const report::Cell& cells);
  void record(const harness::Verification& verification, const report::Cell& cells);
  void weigh(Slot& slot);
  bool compile_and_verify(Slot& slot);
  /// Records which cells the change cannot reach, and skips them if the config says so.
  void find_unchanged();
  void begin_timing(Slot& slot);
  void conclude(Slot& slot);
  bool clears_when_aligned(Slot& slot);
  void add_profiles(Slot& slot);
  /// Runs a step, and records whatever ends it, so that other kernels go on.
  template <typename Step>
  bool attempt(harness::Check check, const std::string& label, Step step);
  void blame(const harness::Fault& fault, harness::Check check, const std::string& label);
  void refuse(const std::string& message, harness::Check check);

  [[nodiscard]] harness::Target::OnCheck show_check() const;
  [[nodiscard]] bool is_timed(const Slot& slot) const;
  [[nodiscard]] stats::Policy policy_for(const Slot& slot) const;
  [[nodiscard]] std::string why_untimed() const;
  [[nodiscard]] Standing standing() const {
    return context_.accepts.standing_of(plan_.spec.name, context_.report);
  }
  Budget& budget() { return own_budget_ ? *own_budget_ : context_.shared_budget; }

  const Context& context_;
  const PlannedKernel& plan_;
  std::unique_ptr<harness::Target> target_;
  KernelReport report_;
  std::optional<Budget> own_budget_;
  std::deque<Slot> slots_;
  /// This kernel's part of the budget's `cells_to_come`.
  int cells_to_come_ = 0;
  /// Whether head stands in for a base that is missing or broken.
  bool head_alone_ = false;
  /// What came of assemble(), once it has been tried.
  std::optional<bool> assembled_;
  bool verified_ = false;
  int skipped_cells_ = 0;
  bool base_broken_ = false;
  bool unproven_ = false;
  std::string skip_reason_;
  /// The last compile of each side, as an estimate of its next.
  harness::PerSide<std::optional<double>> compile_seconds_;
};

}  // namespace kg::run
