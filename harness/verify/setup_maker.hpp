#pragma once

#include "harness/targets/kernel/kernel_workers.hpp"
#include "harness/verify/trial.hpp"

namespace kg::harness {

/// Makes the weights that both sides of a module get.
class SetupMaker {
 public:
  SetupMaker(KernelWorkers& workers, const Workload& workload, DType dtype, std::uint64_t seed);

  /// `constants` tells the constant inputs of one trial from those of another.
  std::shared_ptr<const Setup> make(const Trial& trial, const Sizes& own_sizes,
                                    const std::string& constants);

  /// From now on only these buffers are restored before a call and compared after it.
  void watch_buffers(std::vector<std::string> names);

 private:
  Setup construct(const Trial& trial, const Sizes& own_sizes);

  KernelWorkers& workers_;
  std::vector<Argument> init_;
  DType dtype_;
  std::uint64_t seed_;
  std::optional<std::vector<std::string>> watched_;
  /// The latest module, and the sizes that it depends on.
  std::optional<std::pair<Sizes, Setup>> latest_;
};

}  // namespace kg::harness
