#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <span>

#include "gate/history/views.hpp"
#include "gate/render/format.hpp"
#include "gate/report/names.hpp"

namespace kg::history {
namespace {

using report::Speed;

std::string date_of(std::time_t seconds) {
  std::tm utc{};
  return gmtime_r(&seconds, &utc) != nullptr ? fmt::format("{:%Y-%m-%d}", utc) : "-";
}

/// Noise is never printed as a result: `~` stands for a figure that the verdict does not back.
std::string speedup_of(const Figure& figure) {
  if (figure.verdict == Speed::untimed) return "-";
  const bool changed = figure.verdict == Speed::faster || figure.verdict == Speed::slower;
  return fmt::format("{} [{}, {}]", changed ? render::ratio(figure.speedup) : "~",
                     render::significant(figure.low), render::significant(figure.high));
}

std::string against_pin(const Pinned& pinned) {
  return fmt::format("{} {}{}", speedup_of(pinned.figure), render::short_commit(pinned.commit),
                     pinned.creep ? " CREEP" : "");
}

/// Speed over time, on a logarithmic scale of at least four noise bands.
std::string sparkline(std::span<const Point> points, double noise_band) {
  constexpr std::array kBars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  const auto [low, high] = std::ranges::minmax_element(points, {}, &Point::level);
  const double span = std::max(std::log(high->level / low->level), 4 * noise_band);
  std::string line;
  for (const Point& point : points) {
    const double height = std::log(point.level / low->level) / span;
    line += kBars.at(height > 0 ? std::lround(std::min(height, 1.0) * (kBars.size() - 1)) : 0);
  }
  return line;
}

/// Columns that are empty below their heading are left out.
std::string table(const std::vector<Row>& rows) {
  std::vector<std::string> lines(rows.size());
  for (std::size_t column = 0; column < kHeadings.size(); ++column) {
    std::size_t width = 0;
    for (const Row& row : std::span(rows).subspan(1))
      width = std::max(width, render::width_of(row[column]));
    if (width == 0) continue;
    width = std::max(width, kHeadings[column].size());
    for (std::size_t row = 0; row < rows.size(); ++row) {
      const std::string& text = rows[row][column];
      lines[row] += "  " + text + std::string(width - render::width_of(text), ' ');
    }
  }
  std::string out;
  for (const std::string& line : lines)
    out += line.substr(0, line.find_last_not_of(' ') + 1) + "\n";
  return out;
}

}  // namespace

Row row_of(const Point& point) {
  std::string verdict(report::name_of(point.step.verdict));
  if (!point.failed.empty()) verdict += ", failed " + render::joined(point.failed, ", ");
  return {render::short_commit(point.commit),
          date_of(point.committed_at),
          render::plain_text(verdict),
          speedup_of(point.step),
          point.pull_request ? speedup_of(*point.pull_request) : "",
          point.pinned ? against_pin(*point.pinned) : "",
          render::clipped(render::plain_text(point.subject), 50)};
}

std::string terminal(const std::vector<Trend>& trends, std::size_t last) {
  std::vector<std::string> parts;
  for (const Trend& trend : trends) {
    const auto points = std::span(trend.points).last(std::min(last, trend.points.size()));
    std::string part = render::plain_text(trend.kernel + " / " + trend.cell);
    if (points.size() > 1) part += "  " + sparkline(points, trend.noise_band);
    if (last > 1 && points.size() < trend.points.size()) {
      part += fmt::format("  (the last {} of {})", points.size(), trend.points.size());
    }
    std::vector<Row> rows{kHeadings};
    for (const Point& point : points) rows.push_back(row_of(point));
    part += "\n" + table(rows);
    if (const auto creep = creep_of(trend)) part += "  " + render::plain_text(*creep) + "\n";
    parts.push_back(part);
  }
  return render::joined(parts, "\n");
}

}  // namespace kg::history
