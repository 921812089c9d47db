#include "gate/report/coverage.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "gate/report/queries.hpp"
#include "gate/support/text.hpp"

namespace kg::report {

void keep_missed(Coverage& coverage,
                 const std::function<bool(const std::string& file, int line)>& is_missed) {
  std::vector<Missed> kept;
  for (Missed& whole : coverage.missed) {
    bool is_open = false;
    for (const int line : std::exchange(whole.lines, {})) {
      const bool was_open = std::exchange(is_open, is_missed(whole.file, line));
      if (!is_open) {
        ++coverage.ran;
        continue;
      }
      if (!was_open) kept.emplace_back(whole).first = line;
      kept.back().lines.push_back(kept.back().last = line);
    }
  }
  coverage.missed = std::move(kept);
  std::erase_if(coverage.unbuilt, [&](const Missed& each) { return !is_missed(each.file, 0); });
}

void add_coverage(std::optional<Coverage>& whole, const std::optional<Coverage>& part) {
  if (!whole) whole = part;
  if (!whole || !part) return;
  std::set<std::pair<std::string, int>> missed;
  for (const Missed& each : part->unbuilt) missed.emplace(each.file, 0);
  for (const Missed& each : part->missed) {
    for (const int line : each.lines) missed.emplace(each.file, line);
  }
  keep_missed(*whole,
              [&](const std::string& file, int line) { return missed.contains({file, line}); });
}

void rule_on_coverage(Report& report) {
  if (!report.coverage || !report.coverage->required || report.shard || !report.errors.empty() ||
      !std::ranges::all_of(report.failures, is_about_cost)) {
    return;
  }
  // One finding for each function, which is what an accept names.
  std::map<std::string, std::vector<const Missed*>> parts;
  for (const std::vector<Missed>* list : {&report.coverage->missed, &report.coverage->unbuilt}) {
    for (const Missed& each : *list)
      parts[joined({each.file, each.function}, "/")].push_back(&each);
  }
  for (const auto& [part, all] : parts) {
    std::vector<std::string> places;
    for (const Missed* each : all)
      places.push_back(each == all.back() ? place_of(*each) : span_of(*each));
    const Missed& first = *all.front();
    (first.accepted ? report.accepted : report.failures)
        .push_back({.check = "coverage",
                    .message = fmt::format("head changes code that {}: {}",
                                           first.lines.empty() ? "no entry builds" : "never ran",
                                           joined(places, ", ")),
                    .side = "head",
                    .details = {"Merge a kernel, case or benchmark that reaches it first, or leave "
                                "the file out of `coverage_paths:`."},
                    .file = first.file,
                    .part = part});
  }
}

std::string span_of(const Missed& missed) {
  if (missed.first == 0) return missed.file;
  return fmt::format("{}:{}{}", missed.file, missed.first,
                     missed.last > missed.first ? fmt::format("-{}", missed.last) : "");
}

std::string place_of(const Missed& missed) {
  return joined({span_of(missed), missed.function}, " in ");
}

}  // namespace kg::report
