#pragma once

#include "harness/verify/same_distribution.hpp"

namespace kg::harness {

/// Judges the many calls of one timed cell, most of them without asking the reference again.
class TimedJudge {
 public:
  explicit TimedJudge(Judge& judge) : judge_(judge) {}

  Ruling rule(const Inputs& inputs, const Outcome& expected, const Outcome& actual);

 private:
  Judge& judge_;
  /// The reference's, from the latest call that needed them. Nothing is learnt from head's errors.
  Judge::Spreads spreads_;
  /// The calls so far that only a remembered spread covered.
  unsigned covered_ = 0;
  RandomResultWatch random_results_;
};

}  // namespace kg::harness
