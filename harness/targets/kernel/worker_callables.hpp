#pragma once

#include "harness/targets/kernel/kernel_workers.hpp"
#include "harness/verify/callable.hpp"

/// The verifier's two interfaces, over a kernel's workers.
namespace kg::harness {

class WorkerCallable : public Callable {
 public:
  /// With no runtime, the one that takes any shape without a compile.
  WorkerCallable(KernelWorkers& workers, KernelWorkers::Job job,
                 std::optional<Runtime> runtime = {})
      : workers_(workers), job_(job), runtime_(runtime) {}

  Outcome call(const Inputs& inputs, const CallOptions& options = {}) override;
  bool results_change(std::span<const Inputs> calls, Seconds pause) override;
  Setup construct(const MakeRequest& request) override;
  void restart() override { runner().restart(); }
  std::vector<std::string> harmless_tricks() override;

 private:
  [[nodiscard]] CallOptions in_turn(CallOptions options) const;
  /// What the interpreter cannot run is a side's own fault only if it does not compile either.
  void blame_if_no_gpu_could(const Inputs& inputs, const Fault& fault);
  Runner& runner() { return workers_.runner(job_); }
  Runtime runtime() { return runtime_.value_or(KernelWorkers::plain_runtime(runner())); }

  KernelWorkers& workers_;
  KernelWorkers::Job job_;
  std::optional<Runtime> runtime_;
};

class WorkerProject : public ProjectCode {
 public:
  explicit WorkerProject(KernelWorkers& workers) : workers_(workers) {}

  Offers offers() override;
  Drawn draw(const std::optional<Symbol>& generator, const MakeRequest& request) override;
  Setup construct(const MakeRequest& request) override;
  std::string compare(const std::vector<Output>& expected, const std::vector<Output>& actual,
                      const Inputs& inputs) override;

 private:
  Runner& helper() { return workers_.runner(KernelWorkers::Job::helper); }

  KernelWorkers& workers_;
};

}  // namespace kg::harness
