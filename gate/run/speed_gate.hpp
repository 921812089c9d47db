#pragma once

#include "gate/run/kernel_report.hpp"
#include "harness/sampling/pair_source.hpp"

namespace kg::run {

/// Records a timed cell's verdict, as a failure if it is one.
void gate_speed(const report::Cell& cell, bool fail_on_undecided, bool looks_slower,
                KernelReport& kernel);

/// Records what the timed calls showed of a remembered result, or that they could show nothing.
void record_scrutiny(const harness::PairSource::Scrutiny& scrutiny, report::Cell& cell,
                     KernelReport& kernel);

}  // namespace kg::run
