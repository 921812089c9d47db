#pragma once

#include <string>
#include <vector>

#include "gate/report/report.hpp"

namespace kg::run {

/// What a kernel's failures so far mean for the rest of its run.
struct Standing {
  /// Something that nobody has accepted is wrong with its results.
  bool is_wrong = false;
  /// Head is known to give other results, on purpose.
  bool differs_on_purpose = false;
};

/// The failures that someone outside the tree has declared deliberate.
class Accepts {
 public:
  /// Each is `KERNEL:CHECK`. Throws UsageError for another form or an unknown check.
  explicit Accepts(const std::vector<std::string>& patterns);

  /// Throws UsageError if a pattern names none of these: a typo would accept nothing, in silence.
  void require_known(const std::vector<std::string>& kernels) const;
  [[nodiscard]] bool covers(const std::string& kernel, const std::string& check) const;
  [[nodiscard]] Standing standing_of(const std::string& kernel, const report::Report& report) const;
  /// Moves what is covered from the report's failures and errors to its `accepted`.
  void apply_to(report::Report& report) const;

 private:
  std::vector<std::pair<std::string, std::string>> patterns_;
};

}  // namespace kg::run
