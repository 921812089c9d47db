#pragma once

#include <stdexcept>

#include "harness/targets/kernel/kernel_workers.hpp"
#include "harness/verify/setup_maker.hpp"
#include "harness/verify/trial.hpp"

namespace kg::harness {

/// Turns trials into inputs, for one workload in one dtype.
class InputMaker {
 public:
  InputMaker(KernelWorkers& workers, Workload workload, DType dtype, std::uint64_t seed);

  /// Throws Unsuitable, or Fault when base's own code fails to make them.
  Inputs make(const Trial& trial);

  /// The configured sizes, or those of a file in the KernelBench form, with this batch.
  [[nodiscard]] Sizes sizes_at(std::optional<std::int64_t> batch) const;
  [[nodiscard]] const Workload& workload() const { return workload_; }
  [[nodiscard]] bool has_own_inputs() const { return own_inputs_; }
  SetupMaker& setups() { return setups_; }

  /// Trials whose inputs would be larger are unsuitable.
  void limit_bytes(std::uint64_t bytes) { most_bytes_ = bytes; }
  /// Finds the file's own inputs that no seed changes, so that the gate can vary them itself.
  void find_fixed_inputs(const Sizes& sizes);

 private:
  std::vector<Argument> declared(const Trial& trial);
  Argument tensor_argument(const std::string& name, const TensorSpec& spec, const Trial& trial,
                           const Distribution& distribution);
  std::vector<Argument> drawn(const Trial& trial, const std::vector<Argument>& given);
  std::vector<Argument> own_arguments(const Trial& trial);
  std::vector<Argument> arguments(const Trial& trial);
  void apply_change(const Trial& trial, std::vector<Argument>& arguments);

  KernelWorkers& workers_;
  Workload workload_;
  DType dtype_;
  std::uint64_t seed_;
  bool own_inputs_;
  Sizes own_sizes_;
  SetupMaker setups_;
  std::uint64_t most_bytes_ = kMaxInputBytes;
  std::set<std::string> fixed_inputs_;
  /// By name, each with the recipe that it was made from.
  std::map<std::string, std::pair<std::string, Tensor>> constants_;
};

}  // namespace kg::harness
