#pragma once

#include <optional>
#include <string>

#include "gate/report/queries.hpp"

namespace kg::report {

/// The factor by which a kernel's spend shrinks: over several cells, a harmonic mean.
/// `low` and `high` equal `value` where there is no interval.
struct CostSpeedup {
  double value = 1;
  double low = 1;
  double high = 1;
};

/// spend x share x (1 - 1/speedup). Negative for a slowdown.
double saving(const CostBasis& basis, double speedup);

/// Over a kernel's timed cells, as if its spend were spread evenly among them. Cells that are the
/// same or undecided count as 1x and only widen the range. Unset unless some cell changed and the
/// kernel is right.
std::optional<CostSpeedup> kernel_speedup(const Index& index, const std::string& kernel);

}  // namespace kg::report
