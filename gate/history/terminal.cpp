#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>
#include <span>

#include "gate/history/views.hpp"
#include "gate/render/screen.hpp"
#include "gate/report/names.hpp"
#include "gate/support/format.hpp"

namespace kg::history {
namespace {

using report::Speed;

std::string date_of(std::time_t seconds) {
  std::tm utc{};
  return gmtime_r(&seconds, &utc) != nullptr ? fmt::format("{:%Y-%m-%d}", utc) : "-";
}

std::string against_pin(const Pinned& pinned) {
  return fmt::format("{} {}{}", text_of(pinned.figure), short_commit(pinned.commit),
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

render::Ink ink_of(const Point& point) {
  if (point.step.verdict == Speed::slower || !point.failed.empty()) return render::Ink::bad;
  if (point.pinned && point.pinned->creep) return render::Ink::caution;
  return point.step.verdict == Speed::faster ? render::Ink::good : render::Ink::plain;
}

/// Columns that would be empty are left out.
void add_table(render::Screen& screen, std::span<const Point> points) {
  std::vector<Row> texts;
  for (const Point& point : points) texts.push_back(row_of(point));
  std::vector<render::Spans> rows(points.size() + 1);
  for (std::size_t column = 0; column < kHeadings.size(); ++column) {
    if (std::ranges::all_of(texts, [&](const Row& row) { return row[column].empty(); })) continue;
    rows[0].push_back({kHeadings[column], render::Ink::dim});
    for (std::size_t row = 0; row < points.size(); ++row) {
      rows[row + 1].push_back({texts[row][column], ink_of(points[row])});
    }
  }
  screen.table(2, std::string(rows[0].size(), 'l'), rows);
}

}  // namespace

std::string text_of(const Figure& figure) {
  if (figure.verdict == Speed::untimed) return "-";
  const bool changed = figure.verdict == Speed::faster || figure.verdict == Speed::slower;
  return fmt::format("{} [{}, {}]", changed ? ratio(figure.speedup) : "~", significant(figure.low),
                     significant(figure.high));
}

Row row_of(const Point& point) {
  std::string verdict(report::name_of(point.step.verdict));
  if (!point.failed.empty()) verdict += ", failed " + joined(point.failed, ", ");
  return {short_commit(point.commit),
          date_of(point.committed_at),
          plain_text(verdict),
          text_of(point.step),
          point.pull_request ? text_of(*point.pull_request) : "",
          point.pinned ? against_pin(*point.pinned) : "",
          clipped(plain_text(point.subject), 50)};
}

std::string terminal(const std::vector<Trend>& trends, std::size_t last, bool colour) {
  render::Screen screen(colour);
  for (const Trend& trend : trends) {
    const auto points = std::span(trend.points).last(std::min(last, trend.points.size()));
    const bool cut = last > 1 && points.size() < trend.points.size();
    screen.gap();
    screen.line(0, {{trend.kernel + " / " + trend.cell, render::Ink::bold},
                    {points.size() > 1 ? sparkline(points, trend.noise_band) : ""},
                    {cut ? fmt::format("(the last {} of {})", last, trend.points.size()) : "",
                     render::Ink::dim}});
    add_table(screen, points);
    if (const auto creep = creep_of(trend)) screen.line(2, {{*creep, render::Ink::caution}});
  }
  return screen.text();
}

}  // namespace kg::history
