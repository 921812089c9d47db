#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gate/history/record.hpp"

namespace kg::history {

struct Pinned {
  std::string commit;
  Figure figure;
  /// Slower than the pin, though no recorded step since was.
  bool creep = false;
};

/// One cell at one merge.
struct Point {
  std::string commit;
  std::string subject;
  std::int64_t committed_at = 0;
  Figure step;
  /// The checks other than speed that its kernel failed, or that gave no verdict.
  std::vector<std::string> failed;
  /// Speed against the start of the trend: side-by-side ratios multiplied, never stored times.
  double level = 1;
  std::optional<Figure> pull_request;
  std::optional<Pinned> pinned;
};

struct Trend {
  std::string kernel;
  /// The cell's label.
  std::string cell;
  double noise_band = 0;
  /// Oldest first, and never empty. Of several records of one commit, the last one counts.
  std::vector<Point> points;
};

/// `records` are oldest first.
std::vector<Trend> trends_of(const std::vector<Record>& records);

/// The commit to measure `kernel` against next: its last deliberate change, or else the version
/// before its first record. A pin that a record names stays until such a change.
std::optional<std::string> pin_for(const std::vector<Record>& records, const std::string& kernel);

/// Whether the step was faster, slower, new or failed for this kernel, which starts a new pin.
bool changes_outright(const report::Report& step, const std::string& kernel);

/// A sentence, if the trend's last point has crept.
std::optional<std::string> creep_of(const Trend& trend);

}  // namespace kg::history
