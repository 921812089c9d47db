#pragma once

#include <set>

#include "gate/run/plan.hpp"
#include "harness/model/fault.hpp"
#include "harness/model/measures.hpp"
#include "harness/model/verification.hpp"

namespace kg::run {

/// What is found while timing, only a timed run can show again.
enum class Stage { verifying, timing };

/// Where something was found.
struct Place {
  /// A cell's label, or empty.
  std::string cell;
  Stage stage = Stage::verifying;
};

/// Turns what the harness found about one kernel into the report's terms.
class KernelReport {
 public:
  /// Each of `checks` gets a line.
  KernelReport(const Request& request, const PlannedKernel& plan,
               const std::vector<harness::Check>& checks, report::Report& report);

  /// Adds to the check's line.
  void record(const harness::CheckOutcome& outcome, const Place& place);
  void record(const harness::Verification& verification, const Place& place);
  /// Head's own fault fails the change; any other leaves it without a verdict, and so does one
  /// that base was blamed for before.
  void blame(const harness::Fault& fault, harness::Check check, const Place& place);
  /// With a whole sentence.
  void fail(harness::Check check, const Place& place, const std::string& message,
            std::vector<std::string> details = {});
  void withhold_verdict(harness::Check check, const Place& place, const std::string& message);
  void note(const std::string& text);
  void mark_as_added() { kernel_.presence = report::Presence::added; }
  void record_provenance(harness::Side side, const harness::Provenance& found);

  /// Adds the kernel to the report. A check with nothing on its line is skipped for `reason`.
  void close(const std::string& reason);

 private:
  report::CheckResult& line_of(std::string_view check);
  /// Turns base's error into one of both sides, if head's fault is the same.
  bool blame_both(const harness::Fault& heads);
  void add_failure(report::Finding finding);
  void add_error(report::Finding finding);
  [[nodiscard]] report::Finding finding(harness::Check check, const Place& place) const;

  const Request& request_;
  report::Report& report_;
  report::Kernel kernel_;
  bool head_names_interpreter_;
  /// The latest, and its place among the report's errors.
  std::optional<std::pair<harness::Fault, std::size_t>> base_fault_;
  /// The checks that have an error, and so cannot pass.
  std::set<std::string> withheld_;
};

}  // namespace kg::run
