#include "gate/workflows/optimize.hpp"

#include <fmt/format.h>

#include "gate/optimize/delivery.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/progress.hpp"

namespace kg::workflows {
namespace {

void introduce(const git::Repository& repository, const optimize::Baseline& baseline,
               const optimize::Transcript& log, const Say& announce) {
  const report::Revision& original = baseline.request.base.revision;
  if (original.label == "HEAD" && !repository
                                       .run({"--literal-pathspecs", "status", "--porcelain", "--",
                                             baseline.file, baseline.config_file})
                                       .empty()) {
    announce("note: the run starts from HEAD, without your uncommitted changes");
  }
  if (!harness::can_go_offline()) {
    announce(
        "warning: this system allows no network namespace, so generated code can use the network");
  }
  announce(fmt::format("{} {}", log.records.empty() ? "logging to" : "resuming from",
                       log.path.string()));
}

}  // namespace

void optimize_kernel(const git::Repository& repository, const OptimizeJob& job,
                     const optimize::Model& model, const optimize::Steps& steps,
                     const std::function<void(const optimize::Result&)>& show) {
  using namespace optimize;
  const Baseline baseline = find_baseline(repository, job.baseline);
  std::optional<Destination> destination;
  if (job.pull_request) destination = find_destination(baseline, job.into);

  const RunIdentity identity{baseline.request.base.revision.commit,
                             baseline.kernel.name,
                             baseline.file,
                             model.protocol,
                             model.name,
                             baseline.settings};
  RunLog log(job.log ? std::filesystem::absolute(*job.log)
                     : RunLog::choose(log_folder(repository), identity, !job.fresh),
             identity);
  introduce(repository, baseline, log.transcript(), steps.announce);

  Result result{identity, log.transcript().id, log.transcript().path,
                search(baseline, job.rewrites, steps, log)};
  if (const auto& winner = result.outcome.winner) {
    result.branch = make_branch(baseline, *winner, destination, log);
    try {
      if (destination) result.pull_request = propose(repository, result, *destination, log);
    } catch (const std::exception& error) {
      show(result);
      throw std::runtime_error(
          fmt::format("{}. The branch is here; run the same command again to retry", error.what()));
    }
  }
  show(result);
  log.add({Event::end});
  if (result.outcome.refusal.empty()) return;
  const std::string advice =
      fmt::format("{}\nIt was not asked again; name another with --model", result.outcome.refusal);
  if (!result.outcome.winner) throw UsageError(advice);
  steps.announce("warning: " + advice);
}

}  // namespace kg::workflows
