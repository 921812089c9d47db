#include "harness/verify/timed_judge.hpp"

#include <bit>

namespace kg::harness {

Ruling TimedJudge::rule(const Inputs& inputs, const Outcome& expected, const Outcome& actual) {
  // The spread of other inputs proves nothing of these, so ever fewer such calls are judged in
  // full.
  if (!spreads_.empty() && !judge_.close(inputs, expected, actual) &&
      judge_.close(inputs, expected, actual, spreads_) && !std::has_single_bit(++covered_)) {
    return {.message = "it was held only to the spread of an earlier call"};
  }
  Ruling ruling = judge_.rule(inputs, expected, actual, &spreads_);
  const bool is_random = judge_.traits.has_random_results();
  return ruling.agrees() && is_random ? random_results_.add(judge_, inputs, expected, actual)
                                      : ruling;
}

}  // namespace kg::harness
