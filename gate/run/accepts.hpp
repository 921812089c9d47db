#pragma once

#include <string>
#include <vector>

#include "gate/report/report.hpp"

namespace kg::run {

/// Where in a kernel a finding lies, and what went wrong there. An accept may name either, or both.
struct Part {
  std::string case_name;
  std::string subject;

  /// `causal/output.0`.
  [[nodiscard]] std::string whole() const;
};

/// The findings that someone outside the tree has declared deliberate.
class Accepts {
 public:
  /// Each is `KERNEL:CHECK`, `KERNEL:CHECK:PART` or a report::short_accept(). Throws UsageError for
  /// another form or an unknown check.
  explicit Accepts(const std::vector<std::string>& patterns);

  /// Throws UsageError if a pattern names none of these: a typo would accept nothing, in silence.
  void require_known(const std::vector<std::string>& kernels) const;
  [[nodiscard]] bool covers(const std::string& kernel, std::string_view check,
                            const Part& part) const;
  /// Whether it covers any part of that check.
  [[nodiscard]] bool may_cover(const std::string& kernel, std::string_view check) const;

 private:
  struct Reading {
    std::string kernel;
    std::string check;
    std::string part;

    [[nodiscard]] bool names(const std::string& its_kernel, std::string_view its_check) const;
  };

  /// Names may hold colons, so a pattern may be read in several ways.
  std::vector<std::vector<Reading>> patterns_;
  std::vector<std::string> digests_;
};

}  // namespace kg::run
