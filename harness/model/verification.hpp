#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/fault.hpp"
#include "harness/model/lines.hpp"

namespace kg::harness {

/// Why a check failed. Thrown, since the first failure ends a check.
struct Failure {
  /// What head does: `gives wrong values in output`. It never names a seed or a distribution.
  std::string message;
  std::vector<std::string> details;
  std::string log_tail;
  /// Head hung, so each further check would only wait as long again.
  bool hung = false;
  /// What an accept must name to excuse this alone: a result, as `output.loss`, or kErrorSubject.
  std::string subject;
  /// The changed lines that its trial ran.
  Lines ran;
  /// The folder in which its trial was saved, if it was.
  std::string saved;
};

/// The subject of a failure in which head gave no answer at all.
inline constexpr const char* kErrorSubject = "error";

inline Failure failure_from(const Fault& fault) {
  return {fault.what(), {}, fault.log_tail, fault.kind == Fault::Kind::timed_out, kErrorSubject};
}

struct CheckOutcome {
  Check check = Check::smoke;
  /// What was tried, or why nothing was.
  std::string summary;
  /// Trials that agreed, and inconclusive ones.
  int passed = 0;
  int skipped = 0;
  std::optional<Failure> failure;
};

struct Verification {
  std::vector<CheckOutcome> outcomes;
  std::vector<std::string> notes;
  std::optional<PerSide<double>> reference_error;
  /// For each timed size, in order: the conclusive trials at that very size in which head agreed.
  std::vector<int> agreed;
  /// Set where nothing failed and yet nothing was shown: why. The kernel then has no verdict.
  std::optional<std::string> unproven;
};

}  // namespace kg::harness
