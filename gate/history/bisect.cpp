#include "gate/history/bisect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <set>

#include "gate/report/queries.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"
#include "gate/support/text.hpp"

namespace kg::history {
namespace {

Mark mark_by_speed(const report::Cell& worst, const report::Report& report) {
  const auto cell = std::ranges::find(report.cells, worst.id, &report::Cell::id);
  if (cell == report.cells.end() || !cell->timing) return Mark::skip;
  const double halfway = std::sqrt(worst.timing->speedup);
  const report::Timing& timing = *cell->timing;
  if (timing.speedup_high < halfway) return Mark::bad;
  if (timing.speedup_low > halfway) return Mark::good;
  if (cell->verdict == report::Speed::undecided) return Mark::unsure;
  return timing.speedup < halfway ? Mark::bad : Mark::good;
}

}  // namespace

std::optional<Symptom> symptom_of(const report::Report& report) {
  const auto wrong = std::ranges::find_if(
      report.failures, [](const report::Finding& finding) { return finding.check != "speed"; });
  if (wrong != report.failures.end()) return Symptom{*wrong};
  std::optional<Symptom> worst;
  for (const report::Cell& cell : report.cells) {
    const auto finding = std::ranges::find(report.failures, cell.kernel, &report::Finding::kernel);
    if (cell.verdict != report::Speed::slower || !cell.timing || finding == report.failures.end())
      continue;
    if (!worst || cell.timing->speedup < worst->cell->timing->speedup) worst = {*finding, cell};
  }
  return worst;
}

Mark mark_of(const Symptom& symptom, const report::Report& report) {
  if (symptom.cell) return mark_by_speed(*symptom.cell, report);
  bool hidden = !report.errors.empty();
  for (const report::Finding& failure : report.failures) {
    if (failure.kernel != symptom.finding.kernel) continue;
    if (failure.check == symptom.finding.check) return Mark::bad;
    // Any other failure may have stopped the run short of the check that matters.
    hidden = hidden || !is_about_cost(failure);
  }
  return hidden ? Mark::skip : Mark::good;
}

std::vector<std::string> commits_between(const git::Repository& repository, const std::string& good,
                                         const std::string& bad) {
  const auto listed = [&](const char* filter) {
    return split(repository.run({"rev-list", "--reverse", filter, good + ".." + bad}), '\n');
  };
  const std::vector<std::string> descending = listed("--ancestry-path");
  if (descending.empty()) {
    throw UsageError(fmt::format(
        "{} is not an ancestor of {}; name the good commit first, and in a shallow clone run "
        "`git fetch --unshallow`",
        short_commit(good), short_commit(bad)));
  }
  // A commit that does not descend from the good one may merely lack one of its improvements.
  const std::set<std::string> descendants(descending.begin(), descending.end());
  std::vector<std::string> commits = listed("--first-parent");
  std::erase_if(commits, [&](const std::string& commit) { return !descendants.contains(commit); });
  return commits;
}

std::vector<std::string> first_bad(const std::vector<std::string>& commits,
                                   const std::function<Mark(const std::string&)>& mark_commit) {
  // The answer lies in [first, last], and `open` holds those before `last` not yet judged.
  auto first = commits.begin();
  auto last = std::prev(commits.end());
  std::vector<decltype(first)> open;
  for (auto commit = first; commit != last; ++commit) open.push_back(commit);
  while (!open.empty()) {
    const auto middle = open.begin() + std::ssize(open) / 2;
    const Mark mark = mark_commit(**middle);
    if (mark == Mark::good) {
      first = std::next(*middle);
      open.erase(open.begin(), std::next(middle));
    } else if (mark == Mark::bad) {
      last = *middle;
      open.erase(middle, open.end());
    } else {
      open.erase(middle);
    }
  }
  return {first, std::next(last)};
}

}  // namespace kg::history
