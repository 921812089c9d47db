#pragma once

#include "gate/run/ledger.hpp"
#include "harness/sampling/sampler.hpp"

namespace kg::run {

/// Whether head's peak is past base's by more than `allowed`, a fraction, and by a MiB or more.
bool is_over_limit(std::uint64_t base, std::uint64_t head, double allowed);

/// Measures both sides' peaks for the cell, and fails it past `allowed`. Throws Fault.
void gate_memory(harness::KernelCase& subject, harness::Runtime runtime,
                 const harness::Sizes& sizes, double allowed, Ledger& ledger, report::Cell& cell);

}  // namespace kg::run
