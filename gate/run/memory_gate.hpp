#pragma once

#include "gate/run/kernel_report.hpp"
#include "harness/targets/target.hpp"

namespace kg::run {

/// Whether head's peak is past base's by more than `allowed`, a fraction, and by a MiB or more.
bool is_over_limit(std::uint64_t base, std::uint64_t head, double allowed);

/// Measures both sides' peaks in the target's cell `index`, and fails it past `allowed`.
/// Throws Fault.
void gate_memory(harness::Target& target, std::size_t index, double allowed, KernelReport& kernel,
                 report::Cell& cell);

}  // namespace kg::run
