#pragma once

#include <cstddef>
#include <vector>

#include "gate/render/html/markup.hpp"
#include "gate/report/queries.hpp"

/// The parts of the report's page. Each is empty where it has nothing to show.
namespace kg::render {

using Cells = std::vector<const report::Cell*>;

/// A row for each cell: its interval against the noise band, which opens onto its samples.
Html speed_section(const report::Index& index, const Cells& cells);
/// Draws at most about `most_points` of each side's times.
Html sample_charts(const report::Cell& cell, std::size_t most_points);
Html profile_section(const Cells& cells);
Html memory_section(const Cells& cells);
Html calculators(const report::Index& index);

}  // namespace kg::render
