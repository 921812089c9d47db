#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "gate/report/report.hpp"

namespace kg::render {

/// One op's calls and self time in one call of the kernel, on each side.
struct OpChange {
  std::string name;
  /// `appeared`, `went`, `grew` or `shrank`.
  std::string change;
  double base_calls = 0;
  double head_calls = 0;
  double base_ms = 0;
  double head_ms = 0;
};

/// The ops that moved, the largest move in time first; at most `limit`. A move in time alone
/// must stand clear of the noise. Empty where the cell lacks either profile.
std::vector<OpChange> profile_difference(const report::Cell& cell, std::size_t limit = 6);

/// `512 calls, 12.1 ms`, or `-` for an op that this side does not run.
std::string op_usage(double calls, double self_ms);

/// For reports that are short of room: of each kernel, runtime and direction, the profiled cell
/// whose time moved most. In the order given.
std::vector<const report::Cell*> cells_to_explain(const std::vector<const report::Cell*>& cells);

}  // namespace kg::render
