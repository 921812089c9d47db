#pragma once

#include "bench/replay/recording.hpp"
#include "bench/replay/simulation.hpp"

namespace kg::bench {

/// The gate's sampling loop on one cell.
Outcome sample(Playback playback, stats::Policy policy, int budget_in_pairs);

/// Whether a plain Student-t posterior of the pairs' mean ratios would call the cell slower, with
/// the gate's boundary and budget.
bool student_finds_slower(Playback playback, const stats::Policy& policy, int budget_in_pairs);

/// Whether `asv continuous` with its defaults would call the cell slower: two processes a side,
/// five samples from each, a Mann-Whitney test at p < 0.002, and medians more than 1.1 times apart.
bool asv_finds_slower(Playback playback);

}  // namespace kg::bench
