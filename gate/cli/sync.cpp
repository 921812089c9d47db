#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <map>
#include <memory>

#include "gate/cli/ci.hpp"
#include "gate/cli/commands.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/outputs.hpp"
#include "gate/cli/selection_options.hpp"
#include "gate/cli/store_options.hpp"
#include "gate/forge/pulls.hpp"
#include "gate/forge/remote.hpp"
#include "gate/forge/step.hpp"
#include "gate/history/views.hpp"
#include "gate/report/json.hpp"
#include "gate/run/changed_kernels.hpp"
#include "gate/run/check.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"

namespace kg::cli {
namespace {

using history::Record;
using report::Speed;

struct SyncOptions {
  RevisionOptions revisions;
  SelectionOptions selection;
  StoreOptions store;
  Outputs outputs;
  PostOptions step;
  std::optional<std::string> pin;
  std::optional<std::string> pull_request;
  std::optional<std::uint64_t> seed;
  bool all = false;
};

/// A push names its own commits. Otherwise the merge is HEAD, against its first parent.
RevisionOptions with_defaults(RevisionOptions revisions, const git::Repository& repository,
                              const forge::Remote& remote) {
  using Kind = forge::Event::Kind;
  if (revisions.base && revisions.head) return revisions;
  const forge::Event event = forge::read_event();
  if (event.kind == Kind::push || event.kind == Kind::deletion) {
    if (!revisions.head) return revisions;
  } else if (event.kind != Kind::none && event.kind != Kind::other) {
    throw UsageError(fmt::format(
        "sync records what was merged, and this is a {} event; run it on a push to the main branch",
        plain_text(event.name)));
  }
  if (!revisions.head) revisions.head = "HEAD";
  if (!revisions.base) {
    const std::vector<std::string> parents = remote.parents_of(repository.commit(*revisions.head));
    if (parents.empty())
      throw UsageError(
          "this is the first commit, so there is no version before it; sync after a merge");
    remote.require(parents.front());
    revisions.base = parents.front();
  }
  return revisions;
}

/// The comment holds no verdicts, so each is read off its interval.
history::Figures posted_figures(const forge::Site& site, const report::Report& step,
                                const std::string& check_name) {
  history::Figures figures;
  try {
    const auto pull = forge::merged_pull(site, step.head.commit, check_name);
    for (const forge::PostedSpeedup& posted : pull.value_or(forge::MergedPull{}).speedups) {
      const auto cell = std::ranges::find(step.cells, posted.cell, &report::Cell::id);
      if (cell == step.cells.end()) continue;
      Speed verdict = Speed::undecided;
      if (posted.low > 1 + cell->noise_band) verdict = Speed::faster;
      if (posted.high < 1 / (1 + cell->noise_band)) verdict = Speed::slower;
      figures[posted.cell] = {verdict, posted.speedup, posted.low, posted.high};
    }
  } catch (const forge::ApiError& error) {
    say(fmt::format(
        "warning: could not read the pull request's figures: {}. That takes `pull-requests: read`",
        error.what()));
  }
  return figures;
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
    const forge::Remote& remote, Progress& progress) {
  request.verify = false;
  request.accepts.clear();
  request.ignore_paths = true;
  request.profiles = run::Request::Profiles::none;
  std::vector<report::Report> reports;
  for (const auto& [pin, kernels] : pins) {
    request.base = run::Source::of_commit(short_commit(pin), pin);
    request.selection.kernels = kernels;
    try {
      remote.require(pin);
      reports.push_back(run::check(request, progress));
    } catch (const std::runtime_error& error) {
      progress.end();
      say(fmt::format(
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

bool save(const history::Store& store, const Record& record, const std::string& branch) {
  const char* where = "";
  try {
    store.add(record);
    where =
        " It is on the local branch, and goes with the next sync from this clone. A push takes "
        "`contents: write`.";
    store.publish();
    say(fmt::format("recorded on the branch {}; `kernelgate history` shows the trend", branch));
    return true;
  } catch (const std::runtime_error& error) {
    say(fmt::format("the record was not published: {}.{}", error.what(), where));
    return false;
  }
}

int nothing_to_measure() {
  const std::string summary = "No kernel changed, so nothing was measured.";
  std::cerr << summary << '\n';
  forge::write_step_outputs({{"verdict", "pass"}, {"exit-code", "0"}, {"summary", summary}});
  return kExitPass;
}

int run_sync(const SyncOptions& options) {
  options.outputs.prepare();
  options.step.prepare();
  const auto repository = git::Repository::containing(std::filesystem::current_path());
  const forge::Site site = forge::site_from(harness::current_environment());
  const forge::Remote remote(repository, site);
  run::Request request{.seed = options.seed,
                       .ignore_paths = options.all,
                       .profiles = run::Request::Profiles::all_cells};
  options.selection.apply_to(request);
  if (!with_defaults(options.revisions, repository, remote).resolve(request)) return kExitPass;
  std::optional<std::string> pin = options.pin;
  if (pin) {
    std::ignore = remote.obtain(*pin);
    pin = repository.commit(*pin);
  }
  history::Figures saved_figures;
  if (options.pull_request)
    saved_figures = history::figures_of(report::load(*options.pull_request));
  const history::Store store = options.store.open(repository);
  std::vector<Record> earlier = read_aloud(store).records;

  ConsoleProgress progress;
  if (const auto changed = options.all ? std::nullopt : run::changed_kernels(request, progress)) {
    progress.end();
    if (changed->empty()) return nothing_to_measure();
    request.selection.kernels = *changed;
  }
  report::Report step = run::check(request, progress);
  progress.end();
  Record record = record_of(repository, step);
  std::erase_if(earlier, [&](const Record& other) {
    return other.step.head.commit == step.head.commit || other.committed_at > record.committed_at;
  });
  record.pinned = measure_pins(request, pins_of(step, earlier, pin), remote, progress);
  progress.end();
  record.pull_request =
      options.pull_request ? saved_figures : posted_figures(site, step, options.step.check_name);

  const bool untouched = std::ranges::all_of(step.kernels, [](const report::Kernel& kernel) {
    return kernel.presence == report::Presence::untouched;
  });
  const bool saved = untouched || save(store, record, options.store.branch);
  annotate(step, trends_through(std::move(earlier), record));
  options.step.publish(step);
  const int exit_code = options.outputs.write(step);
  return exit_code == kExitPass && !saved ? kExitNoVerdict : exit_code;
}

}  // namespace

void add_sync(const Command& program) {
  const auto options = std::make_shared<SyncOptions>();
  const Command command = program.subcommand(
      "sync", "After a merge: re-measure the kernels that changed, and record it in git");
  RevisionOptions& revisions = options->revisions;
  command.option(
      "--base", "REV", revisions.base,
      "The version before the merge. Default: from the CI event, else head's first parent");
  command.option("--head", "REV", revisions.head,
                 "The merge. Default: from the CI event, else HEAD");
  command.flag("--all", options->all, "Measure every kernel, changed or not");
  command.option("--pin", "REV", options->pin, "Look for creep against this commit, from now on");
  command.option("--pull-request", "REPORT.json", options->pull_request,
                 "Show this report's figures beside the new ones. Default: those in the pull "
                 "request's comment");
  command.option("--check-name", "NAME", options->step.check_name,
                 "The check whose comment that is (default: kernelgate)");
  command.option("--accept", "KERNEL:CHECK", revisions.accepts, "As for `check`");
  command.option("--seed", "N", options->seed, "As for `check`");
  options->selection.add_options(command);
  options->store.add_options(command);
  options->outputs.add_options(command);
  command.footer(
      "The result is recorded whatever it is. Exit codes are those of `check`, and 3 if it could "
      "not be pushed.");
  command.action([options] { return run_sync(*options); });
}

}  // namespace kg::cli
