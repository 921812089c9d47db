#pragma once

#include "gate/run/timed_cell.hpp"
#include "gate/support/progress.hpp"

namespace kg::run {

/// Seconds of sampling, and the cells that have yet to have their first turn at them.
struct Budget {
  double total = 0;
  double spent = 0;
  int cells_to_come = 0;

  [[nodiscard]] double left() const { return total - spent; }
};

/// Shares time among cells. Each first gets a fair part; what early answers leave goes to the
/// open ones, in passes on new servers.
class Sampling {
 public:
  Sampling(harness::Servers& servers, Progress& progress)
      : servers_(servers), progress_(progress) {}

  /// The cell's first turn. On a GPU it waits for finish(), where one pair serves many cells.
  void begin(TimedCell& cell, Budget& budget);
  /// Samples the open cells until they settle or their budgets end.
  void finish();

  [[nodiscard]] const Conditions& conditions() const { return conditions_; }

 private:
  struct Entry {
    TimedCell* cell;
    Budget* budget;
  };
  [[nodiscard]] static bool wants_time(const Entry& entry);
  [[nodiscard]] double slice_for(const Entry& entry) const;
  void visit(const Entry& entry, double slice);
  void visit_on_device(const std::vector<Entry>& sharing);
  void take_pair(const Entry& entry, double seconds_left);

  harness::Servers& servers_;
  Progress& progress_;
  std::vector<Entry> entries_;
  Conditions conditions_;
};

}  // namespace kg::run
