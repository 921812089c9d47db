#pragma once

#include "harness/tensors/calls.hpp"

namespace kg::harness {

/// A call's arguments, weights and results.
std::vector<const Tensor*> tensors_of(const Inputs& inputs, const Outcome& outcome);
double footprint_of(const Inputs& inputs, const Outcome& outcome);

/// How many bytes a call's tensors take at each sizes. No config gives the shapes of results,
/// weights or a generator's inputs, so those are foreseen from the calls so far.
class Footprints {
 public:
  void add(const Sizes& sizes, double bytes) { seen_[sizes] = bytes; }
  /// Zero if no call has had these sizes.
  [[nodiscard]] double seen_at(const Sizes& sizes) const;
  /// It errs upwards. Zero before the first call.
  [[nodiscard]] double foreseen_at(const Sizes& sizes) const;

 private:
  /// The steepest power by which the bytes have grown with this size alone, and at least 1.
  [[nodiscard]] double power_of(const std::string& name) const;

  std::map<Sizes, double> seen_;
};

}  // namespace kg::harness
