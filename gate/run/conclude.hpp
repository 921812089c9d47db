#pragma once

#include <map>

#include "gate/run/accepts.hpp"
#include "gate/run/plan.hpp"
#include "stats/verdict.hpp"

namespace kg::run {

struct CellTiming {
  /// With its verdict, times, notes and profiles.
  report::Cell cell;
  stats::Doubt doubt = stats::Doubt::none;
  std::optional<harness::PairSource::Scrutiny> scrutiny;
  /// Whether its processes spent much of their time waiting for a core.
  bool was_crowded = false;

  [[nodiscard]] bool looks_slower() const {
    return cell.timing &&
           (cell.verdict == report::Speed::slower || doubt == stats::Doubt::likely_slower);
  }
};

/// All that is known of one entry.
struct Evidence {
  harness::Observations seen;
  /// If not, the cells are only those that the plan foresaw.
  bool is_loaded = false;
  /// Whether head stands in for a base that is missing or does not load.
  bool head_alone = false;
  /// By cell.
  std::map<std::size_t, CellTiming> timings;
};

struct Policy {
  const PlannedEntry& entry;
  const Accepts& accepts;
  bool verifies = true;
  bool times = true;
  /// The commands that show a finding again.
  std::string replay_untimed;
  std::string replay_timed;
};

/// Whether a cell is worth weighing and timing, and whether its timed calls are then judged.
enum class Worth { nothing, once_compiled, judged, unjudged };

inline bool is_due(Worth worth) { return worth == Worth::judged || worth == Worth::unjudged; }

struct Conclusion {
  report::Kernel kernel;
  /// This shard's.
  std::vector<report::Cell> cells;
  std::vector<report::Finding> failures;
  std::vector<report::Finding> errors;
  std::vector<report::Finding> accepted;
  /// Something that nobody has accepted is wrong with its results, so no more need be learnt.
  bool is_wrong = false;
  /// A fault that nobody has accepted leaves it without a verdict.
  bool broke_off = false;
  /// For each of the evidence's cells.
  std::vector<Worth> worth;
};

/// The one place that decides, for every kind of target. The evidence may be partial.
///
/// 1. A cell passes only if head was shown right at that cell, or it says that it gives no results.
/// 2. A fault is head's, unless base has it too, or alone.
/// 3. Each side ran code of its own.
/// 4. What could not be compared is not equal, and what is likely slower is not the same.
/// 5. An entry that base lacks is new.
/// 6. Nothing depends on the command, the selection or the shard, but which cells are reported.
Conclusion conclude(const Evidence& evidence, const Policy& policy);

}  // namespace kg::run
