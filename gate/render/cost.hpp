#pragma once

#include <optional>
#include <string>

#include "gate/report/report.hpp"

namespace kg::render {

/// `low` and `high` equal `value` where there is no interval.
struct Speedup {
  double value = 1;
  double low = 1;
  double high = 1;
};

/// spend x share x (1 - 1/speedup). Negative for a slowdown.
double saving(const report::CostBasis& basis, double speedup);

/// Whether it passed, or was excused from, every check on its results.
bool is_right(const report::Report& report, const std::string& kernel);

/// Over a kernel's timed cells, as if its spend were spread evenly among them. Cells that are the
/// same or undecided count as 1x and only widen the range. Unset unless some cell changed and the
/// kernel is right.
std::optional<Speedup> kernel_speedup(const report::Report& report, const std::string& kernel);

/// `saves $2,817 a month ($2,790 to $2,850)`, or `adds ...`.
std::string saving_phrase(const report::CostBasis& basis, const Speedup& speedup);

/// One line for a kernel that has `cost:` in the config and a kernel_speedup(); else empty.
std::string cost_line(const report::Report& report, const report::Kernel& kernel);

/// The sum in full, for `kernelgate cost`.
std::string cost_text(const report::CostBasis& basis, const Speedup& speedup);

}  // namespace kg::render
