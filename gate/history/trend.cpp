#include "gate/history/trend.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "gate/support/format.hpp"

namespace kg::history {
namespace {

using report::Speed;

std::optional<Figure> find(const Figures& figures, const std::string& id) {
  const auto found = figures.find(id);
  return found == figures.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::string> failed_checks(const report::Report& report, const std::string& kernel) {
  std::vector<std::string> checks;
  for (const auto* findings : {&report.failures, &report.errors, &report.accepted}) {
    for (const report::Finding& finding : *findings) {
      const bool known = std::ranges::find(checks, finding.check) != checks.end();
      if (finding.kernel == kernel && finding.check != "speed" && !known) {
        checks.push_back(finding.check);
      }
    }
  }
  return checks;
}

const report::Kernel* measured(const report::Report& report, const std::string& name) {
  const auto kernel = std::ranges::find(report.kernels, name, &report::Kernel::name);
  const bool found =
      kernel != report.kernels.end() && kernel->presence != report::Presence::untouched;
  return found ? &*kernel : nullptr;
}

/// By cell id.
std::map<std::string, Point> points_of(const Record& record) {
  std::map<std::string, Point> points;
  const Figures steps = figures_of(record.step);
  for (const report::Cell& cell : record.step.cells) {
    points[cell.id] = {.commit = record.step.head.commit,
                       .subject = record.subject,
                       .committed_at = record.committed_at,
                       .step = find(steps, cell.id).value_or(Figure{}),
                       .failed = failed_checks(record.step, cell.kernel),
                       .pull_request = find(record.pull_request, cell.id)};
  }
  for (const report::Report& pinned : record.pinned) {
    for (const auto& [id, figure] : figures_of(pinned)) {
      if (points.contains(id)) points[id].pinned = {pinned.base.commit, figure};
    }
  }
  return points;
}

void chain(std::vector<Point>& points) {
  for (auto point = points.begin(); point != points.end(); ++point) {
    const double before = point == points.begin() ? 1 : std::prev(point)->level;
    point->level = before * point->step.speedup;
    if (!point->pinned) continue;
    const auto pin =
        std::ranges::find(points.begin(), point, point->pinned->commit, &Point::commit);
    // One direct measurement carries less error than a product of many.
    if (pin != point) point->level = pin->level * point->pinned->figure.speedup;
    // A pin without a record of its own is placed by the first point that was measured against it.
    const auto since = pin != point
                           ? std::next(pin)
                           : std::find_if(points.begin(), point, [&](const Point& other) {
                               return other.pinned && other.pinned->commit == point->pinned->commit;
                             });
    point->pinned->creep = point->pinned->figure.verdict == Speed::slower &&
                           std::none_of(since, std::next(point), [](const Point& step) {
                             return step.step.verdict == Speed::slower;
                           });
  }
}

}  // namespace

Figures figures_of(const report::Report& report) {
  Figures figures;
  for (const report::Cell& cell : report.cells) {
    if (cell.verdict == Speed::untimed || !cell.timing || !(cell.timing->speedup > 0)) continue;
    const report::Timing& timing = *cell.timing;
    figures[cell.id] = {cell.verdict, timing.speedup, timing.speedup_low, timing.speedup_high};
  }
  return figures;
}

std::vector<Trend> trends_of(const std::vector<Record>& records) {
  std::vector<Trend> trends;
  std::map<std::string, std::size_t> places;
  for (const Record& record : records) {
    const std::map<std::string, Point> points = points_of(record);
    for (const report::Cell& cell : record.step.cells) {
      const auto [place, is_new] = places.try_emplace(cell.id, trends.size());
      if (is_new) trends.push_back({.kernel = cell.kernel, .cell = report::label_of(cell)});
      Trend& trend = trends[place->second];
      trend.noise_band = cell.noise_band;
      std::erase_if(trend.points,
                    [&](const Point& point) { return point.commit == record.step.head.commit; });
      trend.points.push_back(points.at(cell.id));
    }
  }
  for (Trend& trend : trends) chain(trend.points);
  std::ranges::stable_sort(trends, {}, &Trend::kernel);
  return trends;
}

bool changes_outright(const report::Report& step, const std::string& kernel) {
  const report::Kernel* entry = measured(step, kernel);
  if (entry == nullptr) return false;
  return entry->presence != report::Presence::both || !failed_checks(step, kernel).empty() ||
         std::ranges::any_of(step.cells, [&](const report::Cell& cell) {
           return cell.kernel == kernel &&
                  (cell.verdict == Speed::faster || cell.verdict == Speed::slower);
         });
}

std::optional<std::string> pin_for(const std::vector<Record>& records, const std::string& kernel) {
  std::optional<std::string> pin;
  for (const Record& record : records) {
    if (measured(record.step, kernel) == nullptr) continue;
    if (!pin) pin = record.step.base.commit;
    for (const report::Report& pinned : record.pinned) {
      if (measured(pinned, kernel) == nullptr) continue;
      // A pin that no longer builds, or no longer agrees, would never measure anything again.
      pin = failed_checks(pinned, kernel).empty() ? pinned.base.commit : record.step.head.commit;
    }
    if (changes_outright(record.step, kernel)) pin = record.step.head.commit;
  }
  return pin;
}

std::optional<std::string> creep_of(const Trend& trend) {
  const std::optional<Pinned>& pinned = trend.points.back().pinned;
  if (!pinned || !pinned->creep) return std::nullopt;
  return fmt::format("Creep: {} / {} takes {} longer than at {}, though no step since was slower.",
                     trend.kernel, trend.cell, percent(1 / pinned->figure.speedup - 1),
                     short_commit(pinned->commit));
}

}  // namespace kg::history
