#pragma once

#include <set>

#include "harness/verify/trial.hpp"

namespace kg::harness {

/// Labels and masks are often stored as floats, and must stay what they are.
bool holds_labels(const Tensor& tensor);

/// A file in the KernelBench form draws its own inputs and declares nothing about them. All that
/// has to be guessed for that reason is guessed here.
class KernelBenchInputs {
 public:
  /// From two draws: finds the inputs that no seed changes, so that the gate can vary them itself.
  void find_fixed(const std::vector<Argument>& first, const std::vector<Argument>& second);
  /// Marks the leaves that hold data as free, and moves them towards the trial's distributions.
  void vary(std::vector<Argument>& leaves, const Trial& trial) const;

 private:
  std::set<std::string> fixed_;
};

}  // namespace kg::harness
