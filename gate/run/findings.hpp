#pragma once

#include <set>

#include "gate/run/conclude.hpp"

namespace kg::run {

/// Something that keeps a change from passing, unless it is accepted.
struct Objection {
  enum class Weight { failure, no_verdict };
  Weight weight = Weight::failure;
  harness::Check check = harness::Check::smoke;
  /// A whole sentence.
  std::string message;
  std::vector<std::string> details;
  std::string log_tail;
  /// `head`, `base`, `both`, or empty for the machine or the gate.
  std::string side = "head";
  std::string subject;
  /// As in harness::Failure.
  harness::Lines ran;
  std::string saved;
};

/// Writes an entry's findings and the lines of its checks, in the report's terms.
class Findings {
 public:
  Findings(const Policy& policy, Conclusion& into);

  /// Gives whether an accept covers it.
  bool add(const Objection& objection, const harness::CellName& at, bool while_timed);
  /// Adds its trials to the check's line.
  void count(const harness::CheckOutcome& outcome);
  void note(const std::string& text);
  /// A check with nothing on its line is skipped for `reason`.
  void close(const std::string& reason);

 private:
  report::CheckResult& line_of(harness::Check check);

  const Policy& policy_;
  Conclusion& into_;
  /// The checks that have an error, and so cannot pass.
  std::set<harness::Check> withheld_;
};

}  // namespace kg::run
