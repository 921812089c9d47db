#include "gate/workflows/bisect.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"

namespace kg::workflows {
namespace {

using history::Mark;
using history::Symptom;
using Profiles = run::Request::Profiles;

/// Telling a commit from half the slowdown seldom needs what telling it from the noise band does.
constexpr const char* kQuickBudget = "3s";

std::string commit_title(const git::Repository& repository, const std::string& commit) {
  return plain_text(short_commit(commit) + " " +
                    repository.line({"log", "-1", "--no-show-signature", "--format=%s", commit}));
}

/// Gates commits of one repository against each other.
class CommitGate {
 public:
  CommitGate(run::Request request, const BisectSteps& steps)
      : request_(std::move(request)), steps_(steps) {}

  report::Report gate(const std::string& base, const std::string& head, Profiles profiles,
                      bool quickly = false) {
    run::Request request = request_;
    request.base = run::Source::of_commit(short_commit(base), base);
    request.head = run::Source::of_commit(short_commit(head), head);
    request.profiles = profiles;
    if (quickly) request.selection.time_budget = kQuickBudget;
    report::Report report = steps_.check(request);
    // The same inputs at every step, so that a fault which needs them shows each time.
    request_.seed = report.seed;
    return report;
  }

  /// From now on, runs no more than what shows the symptom.
  void narrow_to(const Symptom& symptom) {
    config::Selection& selection = request_.selection;
    if (!symptom.finding.kernel.empty()) selection.kernels = {symptom.finding.kernel};
    if (!symptom.cell) return;
    request_.verify = false;
    // A suite's benchmark has none of the rest.
    if (symptom.cell->dtype.empty()) return;
    selection.runtimes = {symptom.cell->runtime};
    selection.dtypes = {symptom.cell->dtype};
    if (symptom.cell->batch) selection.batch_sizes = {std::to_string(*symptom.cell->batch)};
  }

  Mark mark(const Symptom& symptom, const std::string& good, const std::string& commit) {
    Mark found = Mark::skip;
    try {
      found = history::mark_of(symptom, gate(good, commit, Profiles::none, true));
      if (found == Mark::unsure)
        found = history::mark_of(symptom, gate(good, commit, Profiles::none));
    } catch (const UsageError& error) {
      steps_.say(error.what());
    }
    const char* word = found == Mark::good ? "good" : found == Mark::bad ? "bad" : "skipped";
    steps_.announce(
        fmt::format("{:7} {}", word, commit_title(git::Repository(request_.repository), commit)));
    return found;
  }

 private:
  run::Request request_;
  const BisectSteps& steps_;
};

}  // namespace

Bisected bisect(run::Request request, const std::string& good, const std::string& bad,
                const BisectSteps& steps) {
  const std::vector<std::string> commits =
      history::commits_between(git::Repository(request.repository), good, bad);
  request.ignore_paths = true;
  CommitGate runs(std::move(request), steps);
  report::Report ends = runs.gate(good, commits.back(), Profiles::none);
  const std::optional<Symptom> symptom = history::symptom_of(ends);
  if (!symptom) return {.evidence = std::move(ends)};
  steps.announce(plain_text(fmt::format(
      "looking in {} for this: {}", counted(commits.size(), "commit"), symptom->finding.message)));

  runs.narrow_to(*symptom);
  history::Bisection found{.symptom = *symptom, .commits = commits.size()};
  found.candidates = history::first_bad(commits, [&](const std::string& commit) {
    ++found.judged;
    return runs.mark(*symptom, good, commit);
  });
  if (found.candidates.size() != 1) return {.found = std::move(found)};
  const auto culprit = std::ranges::find(commits, found.candidates.front());
  report::Report own = runs.gate(culprit == commits.begin() ? good : *std::prev(culprit), *culprit,
                                 Profiles::changed_cells);
  found.confirmed =
      std::ranges::count(own.failures, symptom->finding.check, &report::Finding::check) > 0;
  return {std::move(found), std::move(own)};
}

std::string conclusion_of(const history::Bisection& found, const git::Repository& repository) {
  const Symptom& symptom = found.symptom;
  const std::string what = plain_text(
      symptom.cell ? fmt::format("made {} slower", symptom.cell->id)
                   : fmt::format("made {} fail {}", symptom.finding.kernel, symptom.finding.check));
  std::string text;
  if (found.candidates.size() > 1) {
    text = fmt::format("Some commits could not be judged. One of these {}:\n", what);
  } else if (found.confirmed) {
    text = fmt::format("This commit {}:\n", what);
  } else {
    text = fmt::format(
        "Small changes together {}. It first shows at this commit, which alone is not enough:\n",
        what);
  }
  for (const std::string& commit : found.candidates)
    text += "  " + commit_title(repository, commit) + "\n";
  return text;
}

}  // namespace kg::workflows
