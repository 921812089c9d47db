#include "gate/workflows/sync.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

#include "gate/forge/pulls.hpp"
#include "gate/history/views.hpp"
#include "gate/report/queries.hpp"
#include "gate/support/format.hpp"

namespace kg::workflows {
namespace {

using history::Record;

/// They would only add points without a figure to the history.
void drop_unchanged_kernels(report::Report& step) {
  const report::Index index(step);
  std::set<std::string> names;
  for (const report::Kernel& kernel : step.kernels) {
    const std::vector<const report::Cell*> cells = cells_of(index, kernel.name);
    const auto is_skipped = [](const report::Cell* cell) { return report::is_skipped(*cell); };
    if (!index.remarked.contains(kernel.name) && !cells.empty() &&
        std::ranges::all_of(cells, is_skipped)) {
      names.insert(kernel.name);
    }
  }
  std::erase_if(step.cells, [&](const auto& cell) { return names.contains(cell.kernel); });
  std::erase_if(step.kernels, [&](const auto& kernel) { return names.contains(kernel.name); });
}

/// The kernels to measure against each pinned commit.
std::map<std::string, std::vector<std::string>> pins_of(const report::Report& step,
                                                        const std::vector<Record>& earlier,
                                                        const std::optional<std::string>& named) {
  std::map<std::string, std::vector<std::string>> pins;
  for (const report::Kernel& kernel : step.kernels) {
    if (kernel.presence != report::Presence::both) continue;
    if (!named && history::changes_outright(step, kernel.name)) continue;
    const auto pin = named ? named : history::pin_for(earlier, kernel.name);
    if (pin && (named || *pin != step.base.commit)) pins[*pin].push_back(kernel.name);
  }
  return pins;
}

std::vector<report::Report> measure_pins(
    run::Request request, const std::map<std::string, std::vector<std::string>>& pins,
    const forge::Remote& remote, const SyncSteps& steps) {
  request.verify = false;
  request.accepts.clear();
  request.ignore_paths = true;
  request.skip_unchanged = false;
  request.profiles = run::Request::Profiles::none;
  std::vector<report::Report> reports;
  for (const auto& [pin, kernels] : pins) {
    request.base = run::Source::of_commit(short_commit(pin), pin);
    request.selection.kernels = kernels;
    try {
      remote.require(pin);
      reports.push_back(steps.check(request));
    } catch (const std::runtime_error& error) {
      steps.say(fmt::format(
          "warning: nothing was measured against the pin {}: {}. Name another with --pin",
          request.base.revision.label, error.what()));
    }
  }
  return reports;
}

Record record_of(const git::Repository& repository, report::Report step) {
  const std::string& head = step.head.commit;
  const auto shown = [&](const std::string& format) {
    return repository.line({"log", "-1", "--no-show-signature", "--format=" + format, head});
  };
  return {.subject = clipped(plain_text(shown("%s")), 200),
          .committed_at = std::stoll(shown("%ct")),
          .depth = std::stoll(repository.line({"rev-list", "--count", "--first-parent", head})),
          .step = std::move(step)};
}

/// The trends that end in this record.
std::vector<history::Trend> trends_through(std::vector<Record> earlier, const Record& record) {
  earlier.push_back(record);
  std::vector<history::Trend> trends = history::trends_of(earlier);
  std::erase_if(trends, [&](const history::Trend& trend) {
    return trend.points.back().commit != record.step.head.commit;
  });
  return trends;
}

/// Puts what only the history knows into the report, so that every format shows it.
void annotate(report::Report& step, const std::vector<history::Trend>& trends) {
  for (const history::Trend& trend : trends) {
    const auto cell = std::ranges::find_if(step.cells, [&](const report::Cell& candidate) {
      return candidate.kernel == trend.kernel && report::label_of(candidate) == trend.cell;
    });
    if (cell == step.cells.end()) continue;
    const history::Point& point = trend.points.back();
    if (point.pull_request) {
      cell->notes.push_back(fmt::format("the pull request measured {}, and this run {}",
                                        history::text_of(*point.pull_request),
                                        history::text_of(point.step)));
    }
    if (point.pinned) {
      cell->notes.push_back(fmt::format("against the pin {}: {}",
                                        short_commit(point.pinned->commit),
                                        history::text_of(point.pinned->figure)));
    }
    if (const auto creep = history::creep_of(trend)) {
      step.warnings.push_back(
          {*creep, "Small losses have added up.",
           fmt::format("`kernelgate bisect {} {}` looks for them; `sync --pin REV` moves the pin.",
                       short_commit(point.pinned->commit), short_commit(point.commit))});
    }
  }
}

bool save(const history::Store& store, const Record& record, const Say& say) {
  const char* where = "";
  try {
    store.add(record);
    where =
        " It is on the local branch, and goes with the next sync from this clone. A push takes "
        "`contents: write`.";
    store.publish();
    say(fmt::format("recorded on the branch {}; `kernelgate history` shows the trend",
                    store.branch()));
    return true;
  } catch (const std::runtime_error& error) {
    say(fmt::format("the record was not published: {}.{}", error.what(), where));
    return false;
  }
}

}  // namespace

std::optional<Synced> sync(run::Request request, std::optional<std::string> pin,
                           const forge::Remote& remote, const history::Store& store,
                           const SyncSteps& steps) {
  const git::Repository repository(request.repository);
  if (pin) {
    std::ignore = remote.obtain(*pin);
    pin = repository.commit(*pin);
  }
  auto [earlier, problems] = store.read();
  for (const std::string& problem : problems) steps.say("warning: " + problem);

  request.skip_unchanged = !request.ignore_paths;
  report::Report step = steps.check(request);
  // That is for a change which has yet to merge.
  std::erase_if(step.failures,
                [](const report::Finding& each) { return each.check == "coverage"; });
  drop_unchanged_kernels(step);
  if (step.kernels.empty() && verdict_of(step) == report::Verdict::pass) return std::nullopt;
  Record record = record_of(repository, step);
  std::erase_if(earlier, [&](const Record& other) {
    return other.step.head.commit == step.head.commit || other.committed_at > record.committed_at;
  });
  record.pinned = measure_pins(request, pins_of(step, earlier, pin), remote, steps);
  record.pull_request = steps.pull_request_figures(step);

  const bool untouched = std::ranges::all_of(step.kernels, [](const report::Kernel& kernel) {
    return kernel.presence == report::Presence::untouched;
  });
  const bool saved = untouched || save(store, record, steps.say);
  annotate(step, trends_through(std::move(earlier), record));
  return Synced{std::move(step), saved};
}

history::Figures posted_figures(const forge::Site& site, const report::Report& step,
                                const std::string& check_name, const Say& say) {
  history::Figures figures;
  try {
    const auto pull = forge::merged_pull(site, step.head.commit, check_name);
    for (const forge::PostedSpeedup& posted : pull.value_or(forge::MergedPull{}).speedups) {
      if (std::ranges::count(step.cells, posted.cell, &report::Cell::id) == 0) continue;
      figures[posted.cell] = {posted.verdict, posted.speedup, posted.low, posted.high};
    }
  } catch (const forge::ApiError& error) {
    say(fmt::format(
        "warning: could not read the pull request's figures: {}. That takes `pull-requests: read`",
        error.what()));
  }
  return figures;
}

}  // namespace kg::workflows
