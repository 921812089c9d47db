#pragma once

#include <optional>

#include "stats/model.hpp"
#include "stats/verdict.hpp"

/// What more pairs would bring an undecided cell. This shares out time, and makes no verdict.
namespace kg::stats {

/// The further pairs that would probably give a verdict, if any number would.
std::optional<int> pairs_to_settle(const Policy& policy, const Posterior& posterior,
                                   const Estimate& estimate, int pairs);

/// Whether the cell cannot fail any more, and is too near an edge to settle soon.
bool is_futile(const Policy& policy, const Posterior& posterior, const Estimate& estimate,
               int pairs);

}  // namespace kg::stats
