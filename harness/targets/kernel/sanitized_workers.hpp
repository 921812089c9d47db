#pragma once

#include "harness/targets/kernel/kernel_workers.hpp"
#include "harness/verify/callable.hpp"

namespace kg::harness {

/// Runs the sanitized builds of a library, and reads what the sanitizers write to the workers'
/// logs.
class SanitizedWorkers : public Sanitized {
 public:
  explicit SanitizedWorkers(KernelWorkers& workers) : workers_(workers) {}

  /// Whether head is a library that runs on the CPU.
  [[nodiscard]] bool applies() const;
  std::optional<std::string> obstacle(Side side) override;
  Run call(Side side, const Inputs& inputs) override;

 private:
  struct Build {
    RunSettings settings;
    std::unique_ptr<Runner> runner;
    std::optional<std::string> obstacle;
  };

  KernelWorkers& workers_;
  PerSide<Build> builds_;
};

}  // namespace kg::harness
