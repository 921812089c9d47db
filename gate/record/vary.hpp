#pragma once

#include "gate/record/probe.hpp"

/// Calls that the command did not make, each one step from a call that it did.
namespace kg::record {

struct Variant {
  Call call;
  /// What sets it apart, such as `reduce=max`.
  std::string step;
  /// Honest rewrites often differ by less than this there.
  Difference telling = Difference::slight;
  /// Where a shape was guessed, one that base must refuse to show that it minds the shape.
  std::optional<Call> misfit;
  /// Base may take it only by chance, unless it runs lines for it that no other call has.
  bool needs_a_branch = false;
};

/// With each setting changed or left out, in the other mode, with a backward pass, in float64, at
/// another rank, and with other stored integers. Base may refuse any of them.
std::vector<Variant> variants_near(const Call& call, const Parameters& parameters);

}  // namespace kg::record
