#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/history/views.hpp"
#include "gate/report/names.hpp"
#include "gate/support/format.hpp"

namespace kg::history {
namespace {

constexpr const char* kTop = R"(<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<title>kernelgate history</title>
<style>
:root { color-scheme: light dark; --ink: #1c2128; --dim: #59636e; --line: #d5dae0; --paper: #fff;
  --good: #16793a; --bad: #c62833; --warn: #9a6700 }
@media (prefers-color-scheme: dark) { :root { --ink: #e3e8ee; --dim: #98a2ad; --line: #363d46;
  --paper: #11151a; --good: #4cc265; --bad: #ff7b72; --warn: #e0ac35 } }
body { font: 15px/1.5 system-ui, sans-serif; color: var(--ink); background: var(--paper);
  max-width: 76rem; margin: 0 auto; padding: 1rem; overflow-wrap: anywhere }
h2 { font-size: 1.05rem; margin: 2.2rem 0 .4rem }
p, th, summary { color: var(--dim) }
.chart { display: block; width: 100%; height: 10rem; overflow: visible }
.chart line { stroke: var(--dim); stroke-width: 1.5 }
.chart line.grid { stroke: var(--line); stroke-width: 1 }
.chart text { fill: var(--dim); font-size: 12px }
.chart circle { fill: currentColor }
.faster { color: var(--good) } .slower { color: var(--bad) } .creep { color: var(--warn) }
p.creep { border-left: 3px solid; padding-left: .7rem; font-weight: 600 }
.scroll { overflow-x: auto }
table { border-collapse: collapse; width: 100%; white-space: nowrap; font-size: 14px;
  font-variant-numeric: tabular-nums }
th, td { text-align: left; padding: .25rem .9rem .25rem 0; border-bottom: 1px solid var(--line) }
</style>
<h1>kernelgate history</h1>
<p>Speed against the start of each trend; higher is faster. Every step was measured side by side
with the version before it.</p>
)";

std::string class_of(const Point& point) {
  if (!point.failed.empty()) return "slower";
  if (point.pinned && point.pinned->creep) return "creep";
  return std::string(report::name_of(point.step.verdict));
}

/// Across in percent and down in pixels, so that text keeps its size on a phone.
std::string chart(const Trend& trend) {
  double low = 1 - 2 * trend.noise_band;
  double high = 1 + 2 * trend.noise_band;
  for (const Point& point : trend.points) {
    low = std::min(low, point.level);
    high = std::max(high, point.level);
  }
  low = std::max(low, 1e-9);
  const auto down = [&](double level) {
    return 150 - 130 * std::log(level / low) / std::log(high / low);
  };
  const auto across = [&](std::size_t step) { return 2 + 96.0 * step / trend.points.size(); };

  std::string lines;
  std::string marks;
  for (const double level : {1.0, high, low}) {
    if (level != 1 && std::abs(down(level) - down(1)) < 16) continue;
    lines += fmt::format(R"(<line class="grid" x2="100%" y1="{0:.1f}" y2="{0:.1f}"/>)"
                         R"(<text y="{0:.1f}" dy="-4">{1}</text>)",
                         down(level), ratio(level));
  }
  for (std::size_t step = 0; step < trend.points.size(); ++step) {
    const Point& point = trend.points[step];
    const Row row = row_of(point);
    lines += fmt::format(R"(<line x1="{:.2f}%" y1="{:.1f}" x2="{:.2f}%" y2="{:.1f}"/>)",
                         across(step), down(step == 0 ? 1 : trend.points[step - 1].level),
                         across(step + 1), down(point.level));
    marks += fmt::format(
        R"(<circle class="{}" cx="{:.2f}%" cy="{:.1f}" r="4"><title>{}</title></circle>)",
        class_of(point), across(step + 1), down(point.level),
        html_escape(joined({row.begin(), row.end()}, " · ")));
  }
  return fmt::format(R"(<svg class="chart" role="img" aria-label="Speed at each merge">{}{}</svg>)",
                     lines, marks);
}

std::string table_row(const Row& row, const char* tag, const std::string& style) {
  std::string out = fmt::format(R"(<tr class="{}">)", style);
  for (const std::string& text : row) out += fmt::format("<{0}>{1}</{0}>", tag, html_escape(text));
  return out + "</tr>\n";
}

std::string section(const Trend& trend) {
  constexpr std::size_t kMaxRowsUnfolded = 10;
  std::string rows = table_row(kHeadings, "th", "");
  for (auto point = trend.points.rbegin(); point != trend.points.rend(); ++point) {
    rows += table_row(row_of(*point), "td", class_of(*point));
  }
  return fmt::format(
      "<h2>{}</h2>\n{}\n<details{}><summary>{}</summary>\n"
      "<div class=\"scroll\"><table>\n{}</table></div></details>\n",
      html_escape(trend.kernel + " / " + trend.cell), chart(trend),
      trend.points.size() <= kMaxRowsUnfolded ? " open" : "", counted(trend.points.size(), "merge"),
      rows);
}

}  // namespace

std::string page(const std::vector<Trend>& trends, const std::vector<std::string>& problems) {
  std::string out = kTop;
  for (const Trend& trend : trends) {
    if (const auto creep = creep_of(trend))
      out += "<p class=\"creep\">" + html_escape(*creep) + "</p>\n";
  }
  if (trends.empty()) out += "<p>Nothing has been recorded yet.</p>\n";
  for (const Trend& trend : trends) out += section(trend);
  for (const std::string& problem : problems) out += "<p>Note: " + html_escape(problem) + "</p>\n";
  return out + "</html>\n";
}

}  // namespace kg::history
