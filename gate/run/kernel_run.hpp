#pragma once

#include <deque>

#include "gate/build/workspace.hpp"
#include "gate/run/profiler.hpp"
#include "gate/run/sampling.hpp"

namespace kg::run {

/// What the kernels of one run share.
struct Context {
  const Request& request;
  const Plan& plan;
  const Accepts& accepts;
  report::Report& report;
  Progress& progress;
  build::Workspace& workspace;
  harness::InputRegion& inputs;
  Sampling& sampling;
  Budget& shared_budget;
  Profiler& profiler;
};

/// One kernel's way through the gate: build, verify, measure memory, time.
class KernelRun {
 public:
  KernelRun(const Context& context, const PlannedKernel& plan);

  /// All but the later turns of sampling.
  void start();
  /// Once sampling has ended: verdicts, profiles, and the kernel's place in the report.
  void finish();

 private:
  struct Slot {
    PlannedCell planned;
    report::Cell cell;
    harness::KernelCase* subject = nullptr;
    std::optional<TimedCell> timed;
    bool concluded = false;

    [[nodiscard]] harness::Sizes sizes() const { return subject->sizes_at(planned.batch); }
  };

  /// Each gives false, after recording why, if nothing more can be done.
  bool assemble(bool head_alone);
  bool verify_plainly();
  void verify_group(std::size_t case_index, harness::DType dtype);
  void drop_batches_if_none();
  void measure(Slot& slot);
  void compile_and_verify(Slot& slot);
  void audit(harness::KernelCase& subject, harness::Runtime runtime,
             const std::vector<harness::Sizes>& sizes, const std::string& label);
  void conclude(Slot& slot);
  /// Runs a step, and records the fault that ends it.
  template <typename Step>
  bool attempt(harness::Check check, const std::string& label, Step step);
  [[nodiscard]] bool is_timed(const Slot& slot) const;
  Budget& budget() { return own_budget_ ? *own_budget_ : context_.shared_budget; }

  const Context& context_;
  const PlannedKernel& plan_;
  Ledger ledger_;
  std::optional<Budget> own_budget_;
  std::optional<harness::KernelWorkers> workers_;
  std::deque<harness::KernelCase> subjects_;
  std::deque<Slot> slots_;
  /// Whether head stands in for a base that is missing or broken.
  bool head_alone_ = false;
  bool base_broken_ = false;
  std::string skip_reason_;
  /// The last compile of each side, as an estimate of its next.
  harness::PerSide<std::optional<double>> compile_seconds_;
};

}  // namespace kg::run
