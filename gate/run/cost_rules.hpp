#pragma once

#include "gate/run/findings.hpp"

/// What conclude() makes of a cell's price.
namespace kg::run {

/// Base's highest peak and head's lowest. Nothing where it was not weighed.
std::optional<report::Memory> peaks_of(const harness::CellEvidence& seen,
                                       const config::Thresholds& thresholds);

void rule_on_memory(const harness::CellEvidence& seen, const config::Thresholds& thresholds,
                    report::Cell& cell, Findings& findings);

/// `cell` starts as the timing's own.
void rule_on_speed(const harness::CellName& at, const CellTiming& timed,
                   const config::Thresholds& thresholds, report::Cell& cell, Findings& findings);

}  // namespace kg::run
