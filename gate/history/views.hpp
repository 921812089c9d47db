#pragma once

#include <array>
#include <string>
#include <vector>

#include "gate/history/trend.hpp"

/// The ways to show trends.
namespace kg::history {

using Row = std::array<std::string, 7>;

inline const Row kHeadings{"commit",       "date",        "verdict", "speedup [interval]",
                           "pull request", "against pin", "subject"};

/// `4.21x [4.10, 4.30]`. Noise is not a result: `~` stands for a figure that its verdict does not
/// back.
std::string text_of(const Figure& figure);

/// A point under kHeadings, as plain text.
Row row_of(const Point& point);

/// A table for each trend, of its `last` points.
std::string terminal(const std::vector<Trend>& trends, std::size_t last, bool colour);

/// One page that needs no script and no other file.
std::string page(const std::vector<Trend>& trends, const std::vector<std::string>& problems);

std::string to_json(const std::vector<Trend>& trends, const std::vector<std::string>& problems);

}  // namespace kg::history
