#pragma once

#include <string>
#include <vector>

#include "gate/report/report.hpp"

namespace kg::report {

struct ShardReport {
  /// For messages: the file that it came from.
  std::string origin;
  Report report;
};

/// The report of the whole run. Throws UsageError for a report that is no shard, a shard given
/// twice, or shards of different runs. A missing shard is among the result's errors, so that what
/// the others found is still told, and the run cannot pass.
Report merge(std::vector<ShardReport> shards);

}  // namespace kg::report
