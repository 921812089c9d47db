#include "gate/run/check.hpp"

#include <fmt/chrono.h>

#include <chrono>
#include <random>

#include "gate/report/coverage.hpp"
#include "gate/report/version.hpp"
#include "gate/run/changed_code.hpp"
#include "gate/run/entry_runs.hpp"
#include "gate/run/labels.hpp"
#include "gate/run/saved_inputs.hpp"
#include "gate/run/shared_progress.hpp"
#include "gate/run/targets.hpp"
#include "gate/support/errors.hpp"
#include "harness/process/scratch.hpp"

namespace kg::run {
namespace {

/// JSON's readers hold whole numbers exactly only up to here.
constexpr std::uint64_t kSeedLimit = std::uint64_t{1} << 53;

std::uint64_t seed_of(const Request& request) {
  if (request.seed >= kSeedLimit) throw UsageError("--seed must be below 2^53");
  std::random_device device;
  return request.seed.value_or(
      std::uniform_int_distribution<std::uint64_t>(0, kSeedLimit - 1)(device));
}

std::string now_in_utc() {
  return fmt::format("{:%FT%TZ}",
                     std::chrono::floor<std::chrono::seconds>(std::chrono::system_clock::now()));
}

std::optional<ChangedCode> changed_code_of(const Request& request, const Plan& plan,
                                           report::Report& report) {
  if (!request.verify) return std::nullopt;
  try {
    return find_changed_code(request, plan);
  } catch (const std::runtime_error& error) {
    if (plan.fail_on_uncovered) throw;
    warn_once(report,
              {"which of the changed lines ran is not known", error.what(), "read the change"});
    return std::nullopt;
  }
}

void run_plan(const Request& request, Plan& plan, const Accepts& accepts, report::Report& report,
              Progress& progress) {
  Targets targets(request, plan, progress);
  const std::optional<ChangedCode> code = changed_code_of(request, plan, report);
  const harness::Scratch saves;
  targets.retrace(code ? code->watch : harness::Watch{},
                  request.save_inputs.empty() ? "" : saves.path());
  const SystemClock clock;
  Scheduler scheduler(clock, progress);
  Budget budget{plan.time_budget.count()};
  const Workshop workshop = targets.workshop(report.seed);
  const harness::Lines ran = run_entries(
      {request, plan, accepts, workshop, report.seed, progress, clock, scheduler, budget},
      plan.timed_cells, report);
  publish_saved_inputs(report, request.save_inputs);
  if (code) {
    report.coverage = coverage_of(*code, ran, plan.fail_on_uncovered, accepts);
    report::rule_on_coverage(report);
  }
  for (report::Warning& warning : warnings_about(scheduler.conditions(), report.machine.cores)) {
    warn_once(report, std::move(warning));
  }
  const bool passed = report::verdict_of(report) == report::Verdict::pass;
  if (const auto files = targets.pointers(passed); !files.empty()) {
    warn_once(report, pointer_warning(files));
  }
}

}  // namespace

report::Report blank_report(const Request& request) {
  return {.version = kVersion,
          .started_at = now_in_utc(),
          .seed = seed_of(request),
          .base = request.base.revision,
          .head = request.head.revision,
          .machine = {harness::cpu_model(), harness::usable_cores(), harness::usable_memory(),
                      harness::system_name(), ""},
          .shard = request.shard,
          .accepts = request.accepts,
          .accepts_source = request.accepts_source};
}

report::Report check(const Request& asked, Progress& listener) {
  Request request = asked;
  SharedProgress progress(listener);
  const harness::Stopwatch clock;
  const harness::Heartbeat heartbeat([&] { progress.tick(); });
  Accepts accepts(request.accepts);
  std::vector<report::Warning> idle_labels;
  report::Report report = blank_report(request);
  try {
    Plan plan = make_plan(request);
    accepts.require_known(plan.known_names);
    idle_labels = take_labels(request, plan.known_names);
    accepts = Accepts(request.accepts);
    report.accepts = request.accepts;
    report.accepts_source = request.accepts_source;
    report.config_differences = plan.config_differences;
    for (const PlannedEntry& kernel : plan.entries) {
      for (const std::string& pattern : kernel.unmatched_paths) {
        warn_once(report, unmatched_path_warning(pattern));
      }
    }
    if (report.shard) report.shard->plan = plan.digest;
    if (!plan.base_config_error.empty()) {
      const Part part{.subject = "config"};
      (accepts.covers("", "build", part) ? report.accepted : report.errors)
          .push_back({.check = "build",
                      .message = "base's config cannot be read, so head's was used",
                      .side = "base",
                      .details = {plan.base_config_error},
                      .part = part.whole()});
    }
    run_plan(request, plan, accepts, report, progress);
  } catch (const UsageError&) {
    progress.end();
    throw;
  } catch (const std::exception& error) {
    report.errors.push_back({.message = error.what()});
  }
  progress.end();
  if (report::verdict_of(report) != report::Verdict::pass) {
    for (report::Warning& warning : idle_labels) warn_once(report, std::move(warning));
  }
  report.seconds = clock.seconds();
  return report;
}

}  // namespace kg::run
