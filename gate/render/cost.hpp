#pragma once

#include <string>

#include "gate/report/saving.hpp"

namespace kg::render {

/// `saves $2,817 a month ($2,790 to $2,850)`, or `adds ...`.
std::string saving_phrase(const report::CostBasis& basis, const report::CostSpeedup& speedup);

/// One line for a kernel that has `cost:` in the config and a kernel_speedup(); else empty.
std::string cost_line(const report::Index& index, const report::Kernel& kernel);

/// The sum in full, for `kernelgate cost`.
std::string cost_text(const report::CostBasis& basis, const report::CostSpeedup& speedup);

}  // namespace kg::render
