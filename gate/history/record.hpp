#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "gate/report/report.hpp"

namespace kg::history {

inline constexpr int kRecordVersion = 1;
inline constexpr std::size_t kMaxRecordBytes = std::size_t{16} << 20;

struct Figure {
  report::Speed verdict = report::Speed::untimed;
  double speedup = 1;
  double low = 1;
  double high = 1;
};

/// By cell id.
using Figures = std::map<std::string, Figure>;

/// Of the cells that were timed.
Figures figures_of(const report::Report& report);

/// What one `sync` measured.
struct Record {
  std::string subject;
  /// Seconds since 1970.
  std::int64_t committed_at = 0;
  /// The number of commits up to this one, which orders those of one second.
  std::int64_t depth = 0;
  /// The merged commit against the version before it.
  report::Report step;
  /// The merged commit against pinned older ones; a kernel is in one of these at most.
  std::vector<report::Report> pinned;
  /// What the pull request's own check found.
  Figures pull_request;
};

/// Leaves out the raw samples, which would make every clone carry megabytes for each merge.
std::string to_json(const Record& record);

/// Throws std::exception on anything but a whole record of a known version.
Record record_from_json(std::string_view text);

}  // namespace kg::history
