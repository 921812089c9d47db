#pragma once

#include "harness/verify/kernelbench.hpp"
#include "harness/verify/setup_maker.hpp"

namespace kg::harness {

/// Turns trials into inputs, for one workload in one dtype.
class InputMaker {
 public:
  InputMaker(ProjectCode& project, const RunSettings& settings, Workload workload, DType dtype,
             std::uint64_t seed);

  /// Throws Unsuitable, or Fault when base's own code fails to make them.
  Inputs make(const Trial& trial);

  /// The configured sizes, or those of a file in the KernelBench form, with this batch.
  [[nodiscard]] Sizes sizes_at(std::optional<std::int64_t> batch) const;
  /// Of the inputs whose shapes the config gives. Throws Unsuitable.
  [[nodiscard]] double declared_bytes_at(const Sizes& sizes) const;
  [[nodiscard]] const Workload& workload() const { return workload_; }
  [[nodiscard]] bool is_kernelbench() const { return kernelbench_.has_value(); }
  SetupMaker& setups() { return setups_; }

  /// Finds the file's own inputs that no seed changes, so that the gate can vary them itself.
  void find_fixed_inputs(const Sizes& sizes);

  /// As IncomingGradient::fields.
  std::vector<std::string> result_fields;

 private:
  Arguments arguments(const Trial& trial);
  Node declare(const InputSpec& spec, const std::string& name, const Trial& trial,
               std::vector<Argument>& leaves);
  Argument tensor_argument(const std::string& name, const TensorSpec& spec, const Trial& trial,
                           const Distribution& distribution);
  ProjectCode::Drawn drawn(const Trial& trial, const Arguments& given);
  void apply_change(const Trial& trial, std::vector<Argument>& leaves);

  ProjectCode& project_;
  bool backward_;
  Workload workload_;
  DType dtype_;
  std::uint64_t seed_;
  Sizes file_sizes_;
  std::optional<KernelBenchInputs> kernelbench_;
  SetupMaker setups_;
  /// By name, each with the recipe that it was made from.
  std::map<std::string, std::pair<std::string, Tensor>> constants_;
};

}  // namespace kg::harness
