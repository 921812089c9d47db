#pragma once

#include "gate/run/accepts.hpp"
#include "gate/run/plan.hpp"
#include "harness/model/verification.hpp"
#include "harness/workers/runner.hpp"

namespace kg::run {

/// Turns what the harness found about one kernel into the report's terms.
class Ledger {
 public:
  Ledger(const Request& request, const PlannedKernel& plan, const Accepts& accepts,
         report::Report& report);

  /// Adds to the check's line. `cell` is a label.
  void record(const harness::CheckOutcome& outcome, const std::string& cell);
  void record(const harness::Verification& audit, const std::string& cell);
  /// Head's own fault fails the change; any other leaves it without a verdict.
  void blame(const harness::Fault& fault, harness::Check check, const std::string& cell);
  /// With a whole sentence.
  void fail(harness::Check check, const std::string& cell, const std::string& message,
            std::vector<std::string> details = {});
  void note(const std::string& text);
  /// What a side's current worker has loaded.
  void record_provenance(harness::Side side, harness::Runner& runner);

  /// Whether what follows is found while timing.
  void set_timing(bool timing) { timing_ = timing; }

  /// Whether something that nobody has accepted is wrong with the results.
  [[nodiscard]] bool is_wrong() const { return wrong_; }
  /// Whether head is known to give other results, on purpose.
  [[nodiscard]] bool differs_on_purpose() const { return differs_on_purpose_; }

  /// Adds the kernel to the report. A check without a line is skipped for `reason`.
  void close(const std::string& reason);

 private:
  report::CheckResult& line_of(harness::Check check);
  void add_failure(report::Finding finding);
  [[nodiscard]] report::Finding finding(harness::Check check, const std::string& cell) const;

  const Request& request_;
  const Accepts& accepts_;
  report::Report& report_;
  report::Kernel kernel_;
  bool timing_ = false;
  bool wrong_ = false;
  bool differs_on_purpose_ = false;
};

}  // namespace kg::run
