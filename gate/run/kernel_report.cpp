#include "gate/run/kernel_report.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/git/export.hpp"
#include "gate/run/blame.hpp"
#include "gate/run/warnings.hpp"
#include "gate/support/format.hpp"

namespace kg::run {
namespace {

using harness::Check;
using harness::Side;
using report::Status;

/// The same revisions, config and seed, narrowed to one kernel.
std::string replay_command(const Request& request, const std::string& kernel, std::uint64_t seed,
                           bool timed) {
  std::vector<std::string> words{"kernelgate", timed ? "check" : "verify"};
  const auto add = [&](const char* flag, const std::string& value) {
    if (!value.empty()) words.insert(words.end(), {flag, shell_word(value)});
  };
  if (request.head.kind == Source::Kind::file) {
    words = {"kernelgate", "compare", shell_word(request.base.file.string()),
             shell_word(request.head.file.string())};
  }
  add("--base", short_commit(request.base.revision.commit));
  add("--head", short_commit(request.head.revision.commit));
  add("--config", request.config.value_or(""));
  // The cells of a shard depend on which kernels are selected.
  for (const std::string& name : request.shard ? request.selection.kernels : std::vector{kernel}) {
    add("--kernel", name);
  }
  for (const std::string& value : request.selection.runtimes) add("--runtime", value);
  for (const std::string& value : request.selection.dtypes) add("--dtype", value);
  for (const std::string& value : request.selection.batch_sizes) add("--batch-size", value);
  add("--base-python", request.base_python);
  add("--head-python", request.head_python);
  if (request.shard)
    add("--shard", fmt::format("{}/{}", request.shard->index, request.shard->count));
  add("--seed", std::to_string(seed));
  return joined(words, " ");
}

}  // namespace

KernelReport::KernelReport(const Request& request, const PlannedKernel& plan,
                           const std::vector<Check>& checks, report::Report& report)
    : request_(request),
      report_(report),
      kernel_{.name = plan.spec.name,
              .file = file_of(plan.head_location),
              .presence = plan.presence,
              .notes = plan.moves,
              .cost = plan.spec.cost},
      head_names_interpreter_(plan.spec.location.python != plan.head_location.python &&
                              request.head_python.empty()) {
  for (const Check check : checks) line_of(name_of(check));
}

report::CheckResult& KernelReport::line_of(std::string_view check) {
  const auto found = std::ranges::find(kernel_.checks, check, &report::CheckResult::check);
  if (found != kernel_.checks.end()) return *found;
  return kernel_.checks.emplace_back(report::CheckResult{std::string(check)});
}

report::Finding KernelReport::finding(Check check, const Place& place) const {
  return {
      .kernel = kernel_.name,
      .check = std::string(name_of(check)),
      .side = "head",
      .cell = place.cell,
      .replay = replay_command(request_, kernel_.name, report_.seed, place.stage == Stage::timing),
      .file = kernel_.file};
}

void KernelReport::add_failure(report::Finding finding) {
  report::CheckResult& line = line_of(finding.check);
  if (line.status != Status::fail) line.summary = finding.message;
  line.status = Status::fail;
  report_.failures.push_back(std::move(finding));
}

void KernelReport::add_error(report::Finding finding) {
  report::CheckResult& line = line_of(finding.check);
  // What other cells showed does not hold for this one.
  if (line.status != Status::fail && withheld_.insert(finding.check).second) {
    line.status = Status::skipped;
    line.summary = finding.message;
  }
  report_.errors.push_back(std::move(finding));
}

void KernelReport::record(const harness::CheckOutcome& outcome, const Place& place) {
  if (outcome.failure && base_fault_ &&
      blame_both({base_fault_->first.kind, Side::head, outcome.failure->message,
                  outcome.failure->log_tail})) {
    return;
  }
  report::CheckResult& line = line_of(name_of(outcome.check));
  line.trials += outcome.passed + (outcome.failure ? 1 : 0);
  line.skipped_trials += outcome.skipped;
  if (outcome.failure) {
    report::Finding found = finding(outcome.check, place);
    found.message = "head " + outcome.failure->message;
    found.details = outcome.failure->details;
    found.log_tail = outcome.failure->log_tail;
    add_failure(std::move(found));
  } else if (line.status == Status::skipped && !withheld_.contains(line.check)) {
    if (outcome.passed > 0 || line.summary.empty()) line.summary = outcome.summary;
    if (outcome.passed > 0) line.status = Status::pass;
  }
}

void KernelReport::record(const harness::Verification& verification, const Place& place) {
  for (const harness::CheckOutcome& outcome : verification.outcomes) record(outcome, place);
  for (const std::string& text : verification.notes) note(text);
  if (verification.unproven) {
    report::Finding found = finding(Check::smoke, place);
    // It is the reference that tells nothing, so a word from outside the tree can let head merge.
    found.side = name_of(harness::Side::base);
    found.message = *verification.unproven;
    found.details = {
        "name a steadier implementation with `reference:`, or narrow the inputs with `range:`"};
    add_error(std::move(found));
  }
  if (verification.reference_error) {
    const report::ReferenceError known = kernel_.reference_error.value_or(report::ReferenceError{});
    kernel_.reference_error = {std::max(known.base, verification.reference_error->base),
                               std::max(known.head, verification.reference_error->head)};
  }
}

void KernelReport::blame(const harness::Fault& fault, Check check, const Place& place) {
  if (fault.side == Side::head && blame_both(fault)) return;
  report::Finding found = finding(check, place);
  found.side = fault.is_the_sides() ? name_of(fault.side) : "";
  found.message = sentence_of(fault);
  found.log_tail = fault.log_tail;
  const bool chose_it = fault.kind == harness::Fault::Kind::no_worker && head_names_interpreter_;
  if (fault.side == Side::head && (fault.is_the_kernels() || chose_it)) {
    add_failure(std::move(found));
    return;
  }
  if (found.side == "base") base_fault_ = {fault, report_.errors.size()};
  add_error(std::move(found));
}

bool KernelReport::blame_both(const harness::Fault& heads) {
  if (!base_fault_ || !are_alike(base_fault_->first, heads)) return false;
  report::Finding& found = report_.errors.at(base_fault_->second);
  found.side = kBothSides;
  found.message = fmt::format("head, like base, {}", heads.what());
  found.details = {
      "Both sides fail alike, which says nothing of the change. See whether the runner "
      "or the config lacks something."};
  line_of(found.check).summary = found.message;
  return true;
}

void KernelReport::fail(Check check, const Place& place, const std::string& message,
                        std::vector<std::string> details) {
  report::Finding found = finding(check, place);
  found.message = message;
  found.details = std::move(details);
  add_failure(std::move(found));
}

void KernelReport::withhold_verdict(Check check, const Place& place, const std::string& message) {
  report::Finding found = finding(check, place);
  found.message = message;
  add_error(std::move(found));
}

void KernelReport::note(const std::string& text) {
  if (std::ranges::count(kernel_.notes, text) == 0) kernel_.notes.push_back(text);
}

void KernelReport::record_provenance(Side side, const harness::Provenance& found) {
  report::Provenance& provenance = side == Side::base ? kernel_.base : kernel_.head;
  provenance = {found.python, found.torch,    found.threads, found.flags,
                {},           found.compiler, found.openmp};
  if (!found.files.empty()) {
    const std::vector<std::string> hashes = git::hash_files(found.tree, found.files);
    for (std::size_t index = 0; index < found.files.size(); ++index) {
      provenance.files.push_back({found.files[index], hashes.at(index)});
    }
  }
  if (side == Side::head && kernel_.file.empty()) kernel_.file = found.entry_file;
  if (!found.gpu.empty()) report_.machine.gpu = found.gpu;
  if (found.debug_build) {
    warn_once(report_,
              {fmt::format("{}'s torch is a debug build", name_of(side)),
               "it was compiled without optimisation, so its times say little of a release's",
               "gate with a release build of torch"});
  }
}

void KernelReport::close(const std::string& reason) {
  for (report::CheckResult& line : kernel_.checks) {
    if (line.summary.empty()) line.summary = reason;
  }
  const report::Provenance& base = kernel_.base;
  const report::Provenance& head = kernel_.head;
  if (!base.flags.empty() && !head.flags.empty() && base.torch == head.torch &&
      (base.flags != head.flags || base.threads != head.threads)) {
    note(fmt::format(
        "a kernel changed torch's settings: base ran with {} threads, {}; head with {}, {}",
        base.threads, joined(base.flags, ", "), head.threads, joined(head.flags, ", ")));
  }
  report_.kernels.push_back(kernel_);
}

}  // namespace kg::run
