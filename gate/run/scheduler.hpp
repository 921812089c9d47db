#pragma once

#include <span>

#include "gate/run/clock.hpp"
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
/// open ones, in passes that each start a new generation.
class Scheduler {
 public:
  Scheduler(const Clock& clock, Progress& progress) : clock_(clock), progress_(progress) {}

  /// The cell's first turn. Where one pair serves many cells, it waits for finish(). The cells of
  /// one pool must be added in a row, with one budget.
  void add(TimedCell& cell, Budget& budget);
  /// Samples the open cells until they settle or their budgets end.
  void finish();

  [[nodiscard]] const Conditions& conditions() const { return conditions_; }

 private:
  struct Entry {
    TimedCell* cell;
    Budget* budget;

    [[nodiscard]] double seconds_left() const;
    [[nodiscard]] bool wants_time() const;
  };

  [[nodiscard]] double slice_for(const Entry& entry) const;
  void serve_pool(std::span<const Entry> entries);
  /// Takes pairs for `slice` seconds, each of which serves all of these cells that need it.
  void take_turn(std::span<const Entry> sharing, double slice);
  void take_pair(std::span<const Entry> due, double turn_ends_at);

  const Clock& clock_;
  Progress& progress_;
  std::vector<Entry> entries_;
  int generation_ = 0;
  Conditions conditions_;
};

}  // namespace kg::run
