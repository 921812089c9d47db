#pragma once

#include "harness/verify/judge.hpp"

/// For results that are random: could head's and the reference's come from one distribution?
namespace kg::harness {

/// If they do, one test of one summary says otherwise at most this often.
inline constexpr double kFalseDifferenceRate = 1e-7;

/// Whether two samples of one size differ by more than `margin` and than chance explains, by the
/// exact two-sample Kolmogorov-Smirnov test.
bool samples_differ(std::vector<double> left, std::vector<double> right, double margin);

/// Whether head gives the reference's own result under many shared seeds. Under one, a small result
/// may agree by chance.
bool draws_alike(const Judge& judge, const Sides& sides, Inputs inputs);

/// Calls both sides again and again on the same inputs, and tests a few summaries of each random
/// result. A call is the unit, so elements may depend on each other in any way. `thorough` spends
/// as many calls as a small result needs. Throws Fault.
Ruling same_distribution(const Judge& judge, const Sides& sides, Inputs inputs, bool thorough);

/// The same question for calls that each have new inputs, as timed ones have.
class RandomResultWatch {
 public:
  /// Wrong once head's result has been the larger, or the smaller, too many times in a row.
  Ruling add(const Judge& judge, const Inputs& inputs, const Outcome& expected,
             const Outcome& actual);

 private:
  /// Signed, by result.
  std::map<std::string, int> streaks_;
};

}  // namespace kg::harness
