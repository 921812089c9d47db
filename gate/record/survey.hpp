#pragma once

#include "gate/record/probe.hpp"

namespace kg::record {

struct Probes {
  Probe base;
  /// Unset where there is no change.
  Probe head;
};

struct Survey {
  /// Those that base takes with drawn values, each with what it showed. Among them are new ones
  /// that show more: settings that were seen apart, crossed, and a test's very floats.
  std::vector<Call> accepted;
  /// Those that were not tried, or that base did not take.
  std::vector<Call> others;
  /// Why the first of those was not accepted.
  std::string refusal;
};

/// Tries the most varied calls of one callee.
Survey survey(std::vector<Call> calls, const Probes& probes);

/// By their files and names.
std::vector<std::vector<Call>> by_callee(std::vector<Call> calls);

}  // namespace kg::record
