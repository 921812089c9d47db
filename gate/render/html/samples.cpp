#include <algorithm>
#include <numeric>

#include "gate/render/html/axis.hpp"
#include "gate/render/html/sections.hpp"

namespace kg::render {
namespace {

using report::PairSamples;

struct Point {
  /// From 0 to 100.
  double x = 0;
  double value = 0;
};
using Points = std::vector<Point>;

double mean_of(const std::vector<double>& values) {
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double place(std::size_t index, std::size_t count) {
  return (static_cast<double>(index) + 0.5) / static_cast<double>(count);
}

/// Evenly spread, but with the largest value: a rare slow call is what a reader looks for.
Points thinned(const Points& all, std::size_t most) {
  if (all.size() <= most) return all;
  Points kept;
  for (std::size_t i = 0; i < most; ++i) kept.push_back(all[i * all.size() / most]);
  kept.push_back(*std::ranges::max_element(all, {}, &Point::value));
  return kept;
}

/// Each pair has a slot of the same width.
Points times_of(const std::vector<PairSamples>& pairs, std::vector<double> PairSamples::* side) {
  Points points;
  for (std::size_t pair = 0; pair < pairs.size(); ++pair) {
    const std::vector<double>& times = pairs[pair].*side;
    for (std::size_t call = 0; call < times.size(); ++call) {
      const double slot = static_cast<double>(pair) + 0.15 + 0.7 * place(call, times.size());
      if (times[call] > 0)
        points.push_back({100 * slot / static_cast<double>(pairs.size()), times[call]});
    }
  }
  return points;
}

Points speedups_of(const std::vector<PairSamples>& pairs) {
  Points points;
  for (std::size_t i = 0; i < pairs.size(); ++i) {
    const double speedup = mean_of(pairs[i].base_ns) / mean_of(pairs[i].head_ns);
    if (speedup > 0) points.push_back({100 * place(i, pairs.size()), speedup});
  }
  return points;
}

void add_values(std::vector<double>& values, const Points& points) {
  for (const Point& point : points) values.push_back(point.value);
}

/// Strokes of no length, whose round caps stay round however the chart is stretched.
Html dots(const char* name, const Points& points, const LogAxis& axis) {
  Html path;
  for (const Point& point : points) {
    path += markup("M{:.1f} {:.1f}h0", point.x, 100 - axis.position(point.value));
  }
  return markup(R"(<path class="dots {}" stroke-width="{}" d="{}"/>)", name,
                points.size() > 60 ? 4 : 7, path);
}

Html strip(const char* name, const LogAxis& axis, double low, double high) {
  return markup(R"(<rect class="{}" y="{:.2f}" width="100" height="{:.2f}"/>)", name,
                100 - axis.position(high), std::max(axis.position(high) - axis.position(low), 0.6));
}

Html chart(const Html& caption, const char* description, const LogAxis& axis,
           std::string (*label)(double), const Html& marks) {
  Html grid;
  for (const double tick : axis.ticks()) {
    grid += markup(R"(<i style="bottom:{:.2f}%"><span>{}</span></i>)", axis.position(tick),
                   label(tick));
  }
  return markup(R"(<figure><figcaption>{}</figcaption><div class="chart">{}<svg role="img" )"
                R"(aria-label="{}" viewBox="0 0 100 100" preserveAspectRatio="none">{}</svg>)"
                "</div></figure>",
                caption, grid, description, marks);
}

Html times_chart(const report::Timing& timing, std::size_t most_points) {
  const Points all_base = times_of(timing.pairs, &PairSamples::base_ns);
  const Points base = thinned(all_base, most_points);
  const Points head = thinned(times_of(timing.pairs, &PairSamples::head_ns), most_points);
  std::vector<double> values;
  add_values(values, base);
  add_values(values, head);
  const LogAxis axis(values);
  const Html caption = markup(
      R"(Time per call, in order{} <i class="key base"></i> base <i class="key head"></i> head)",
      base.size() < all_base.size() ? fmt::format(" ({} of {})", base.size(), all_base.size())
                                    : "");
  Html marks = dots("base", base, axis);
  marks += dots("head", head, axis);
  return chart(caption, "Each sample's time, for base and head", axis, duration, marks);
}

Html speedups_chart(const report::Timing& timing, double noise_band, std::size_t most_points) {
  const Points speedups = thinned(speedups_of(timing.pairs), most_points);
  const double reach = 1 + noise_band;
  std::vector<double> values{1 / reach, reach, timing.speedup};
  add_values(values, speedups);
  const LogAxis axis(values);
  Html marks = strip("band", axis, 1 / reach, reach);
  marks += strip("interval", axis, timing.speedup_low, timing.speedup_high);
  marks += dots("pair", speedups, axis);
  return chart(
      markup(R"(Speedup in each pair <i class="key interval"></i> interval )"
             R"(<i class="key band"></i> band)"),
      "Each pair's speedup, against the noise band", axis,
      [](double tick) { return fmt::format("{:g}x", tick); }, marks);
}

}  // namespace

Html sample_charts(const report::Cell& cell, std::size_t most_points) {
  if (!cell.timing || cell.timing->pairs.empty()) return {};
  return markup(R"(<div class="columns">{}{}</div>)", times_chart(*cell.timing, most_points),
                speedups_chart(*cell.timing, cell.noise_band, most_points));
}

}  // namespace kg::render
