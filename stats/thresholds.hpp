#pragma once

#include "stats/verdict.hpp"

namespace kg::stats {

/// How many standard errors beyond the band a cell must lie after `pairs` pairs.
///
/// It grows without end, though slowly, so that a cell at the band's edge that is looked at after
/// every pair, for ever, crosses it with chance (1 - confidence) / cells at most.
double boundary_sigmas(const Policy& policy, int pairs);

/// The chance that `agreeing` of `pairs` pairs lie on one side with no change. A process can be
/// twice as slow for life, and in a handful of pairs no likelihood can tell that from a change.
double chance_of_agreeing(int agreeing, int pairs);

/// The most `chance_of_agreeing` that `slower` or `faster` may rest on.
double allowed_chance_of_agreeing(const Policy& policy);

double normal_tail(double sigmas);
double sigmas_of_tail(double mass);

}  // namespace kg::stats
