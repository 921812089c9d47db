#pragma once

#include "gate/record/probe.hpp"

namespace kg::record {

struct Probes {
  Probe base;
  /// Unset where there is no change.
  Probe head;
  /// Unset where there is no change.
  const Lines* edited = nullptr;

  /// With its `edited` filled in.
  [[nodiscard]] Evidence weighed(Evidence evidence) const;
};

struct Survey {
  /// Those that base takes with drawn values, each with what it showed. Among them are new ones
  /// that show more: settings that were seen apart, crossed, a test's very floats, and variants.
  std::vector<Call> accepted;
  /// Those that were not tried, or that base did not take.
  std::vector<Call> others;
  /// Why the first of those was not accepted.
  std::string refusal;
  /// How many variants were tried.
  std::size_t varied = 0;
};

/// Tries the most varied calls of one callee and, where there is a head, so many variants of them.
Survey survey(std::vector<Call> calls, const Probes& probes, std::size_t most_varied = 0);

/// By their files and names.
std::vector<std::vector<Call>> by_callee(std::vector<Call> calls);

}  // namespace kg::record
