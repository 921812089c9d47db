#pragma once

#include <optional>
#include <string>

#include "gate/optimize/reply.hpp"
#include "gate/report/report.hpp"

namespace kg::optimize {

/// The geometric mean over a kernel's timed cells, and the least and greatest of them.
struct MeanSpeedup {
  double mean = 1;
  double least = 1;
  double greatest = 1;
};

struct Decision {
  bool keep = false;
  /// For people.
  std::string reason;
  /// For the model: nothing in it tells of a seed or a hidden distribution.
  std::string feedback;
  report::Status correct = report::Status::skipped;
  report::Status anti_cheat = report::Status::skipped;
  report::Status memory = report::Status::skipped;
  std::optional<MeanSpeedup> speedup;
};

/// Keeps a candidate only if the gate passed it, no cell is slower and one of `kernel`'s is faster.
Decision decide(const report::Report& report, const std::string& kernel);

/// For a candidate that never reached the gate.
Decision reverted(const std::string& reason);

/// Why a reply gave no candidate.
std::string why_no_code(const Reply& reply);

}  // namespace kg::optimize
