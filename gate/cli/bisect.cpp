#include "gate/history/bisect.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <memory>

#include "gate/cli/commands.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/selection_options.hpp"
#include "gate/render/terminal.hpp"
#include "gate/run/check.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "gate/support/format.hpp"

namespace kg::cli {
namespace {

using history::Mark;
using history::Symptom;
using Profiles = run::Request::Profiles;

/// Telling a commit from half the slowdown seldom needs what telling it from the noise band does.
constexpr const char* kQuickBudget = "3s";

struct BisectOptions {
  std::string good;
  std::string bad;
  SelectionOptions selection;
  std::optional<std::uint64_t> seed;
  std::optional<std::string> json;
};

/// Gates commits of one repository against each other.
class Judge {
 public:
  Judge(git::Repository repository, run::Request request)
      : repository_(std::move(repository)), request_(std::move(request)) {}

  report::Report gate(const std::string& base, const std::string& head, Profiles profiles,
                      bool quickly = false) {
    run::Request request = request_;
    request.base = run::Source::of_commit(short_commit(base), base);
    request.head = run::Source::of_commit(short_commit(head), head);
    request.profiles = profiles;
    if (quickly) request.selection.time_budget = kQuickBudget;
    report::Report report = run::check(request, progress_);
    progress_.end();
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
      progress_.end();
      say(error.what());
    }
    const char* word = found == Mark::good ? "good" : found == Mark::bad ? "bad" : "skipped";
    std::cerr << fmt::format("bisect: {:7} {}\n", word, title(commit));
    return found;
  }

  [[nodiscard]] std::string title(const std::string& commit) const {
    return plain_text(
        short_commit(commit) + " " +
        repository_.line({"log", "-1", "--no-show-signature", "--format=%s", commit}));
  }

 private:
  git::Repository repository_;
  run::Request request_;
  ConsoleProgress progress_;
};

std::string conclusion(const history::Bisection& found, const Judge& judge) {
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
  for (const std::string& commit : found.candidates) text += "  " + judge.title(commit) + "\n";
  return text;
}

int run_bisect(const BisectOptions& options) {
  if (options.json) require_writable(*options.json);
  const bool stdout_taken = options.json && is_standard_output(*options.json);
  std::ostream& out = stdout_taken ? std::cerr : std::cout;
  const bool colour = use_colour(stdout_taken ? STDERR_FILENO : STDOUT_FILENO);
  const auto repository = git::Repository::containing(std::filesystem::current_path());
  const std::string good = repository.commit(options.good);
  const std::vector<std::string> commits =
      history::commits_between(repository, good, repository.commit(options.bad));

  run::Request request{.repository = repository.root(), .seed = options.seed, .ignore_paths = true};
  options.selection.apply_to(request);
  Judge judge(repository, request);
  const report::Report ends = judge.gate(good, commits.back(), Profiles::none);
  const std::optional<Symptom> symptom = history::symptom_of(ends);
  if (!symptom) {
    out << render::terminal(ends, colour)
        << "\nThe bad commit was not found slower or wrong, so there is nothing to look for.\n";
    return kExitNoVerdict;
  }
  std::cerr << plain_text(fmt::format("bisect: looking in {} for this: {}",
                                      counted(commits.size(), "commit"), symptom->finding.message))
            << '\n';

  judge.narrow_to(*symptom);
  history::Bisection found{.symptom = *symptom, .commits = commits.size()};
  found.candidates = history::first_bad(commits, [&](const std::string& commit) {
    ++found.judged;
    return judge.mark(*symptom, good, commit);
  });
  if (found.candidates.size() == 1) {
    const auto culprit = std::ranges::find(commits, found.candidates.front());
    const report::Report own = judge.gate(culprit == commits.begin() ? good : *std::prev(culprit),
                                          *culprit, Profiles::changed_cells);
    found.confirmed =
        std::ranges::count(own.failures, symptom->finding.check, &report::Finding::check) > 0;
    out << render::terminal(own, colour) << '\n';
  }
  if (options.json) write_file(*options.json, history::to_json(found));
  out << conclusion(found, judge);
  return found.candidates.size() == 1 ? kExitPass : kExitNoVerdict;
}

}  // namespace

void add_bisect(const Command& program) {
  const auto options = std::make_shared<BisectOptions>();
  const Command command =
      program.subcommand("bisect", "Find the commit that made a kernel slower or wrong");
  command.required("good", "GOOD", options->good, "A commit where it was right and fast");
  command.required("bad", "BAD", options->bad, "A later one where it is not");
  options->selection.add_options(command);
  command.option("--seed", "N", options->seed, "The inputs of a failure that you saw");
  command.option("--json", "FILE", options->json, "Write the answer as JSON (- for stdout)");
  command.footer("Exit codes: 0 one commit was found, 2 bad usage, 3 none or several.");
  command.action([options] { return run_bisect(*options); });
}

}  // namespace kg::cli
