#include "gate/run/ledger.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/git/export.hpp"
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

bool is_about_cost(const std::string& check) { return check == "speed" || check == "peak_memory"; }

}  // namespace

Ledger::Ledger(const Request& request, const PlannedKernel& plan, const Accepts& accepts,
               report::Report& report)
    : request_(request),
      accepts_(accepts),
      report_(report),
      kernel_{.name = plan.spec.name,
              .file = file_of(plan.head_location),
              .presence = plan.presence,
              .cost = plan.spec.cost} {
  for (const std::string_view name : harness::kCheckNames)
    kernel_.checks.push_back({std::string(name)});
}

report::CheckResult& Ledger::line_of(Check check) {
  return kernel_.checks.at(static_cast<std::size_t>(check));
}

report::Finding Ledger::finding(Check check, const std::string& cell) const {
  // Once timing has begun, only a timed run can show the same again.
  const bool timed = check == Check::speed || timing_;
  return {.kernel = kernel_.name,
          .check = std::string(name_of(check)),
          .side = "head",
          .cell = cell,
          .replay = replay_command(request_, kernel_.name, report_.seed, timed),
          .file = kernel_.file};
}

void Ledger::add_failure(report::Finding finding) {
  report::CheckResult& line =
      *std::ranges::find(kernel_.checks, finding.check, &report::CheckResult::check);
  if (line.status != Status::fail) line.summary = finding.message;
  line.status = Status::fail;
  if (!is_about_cost(finding.check)) {
    const bool accepted = accepts_.covers(kernel_.name, finding.check);
    wrong_ = wrong_ || !accepted;
    differs_on_purpose_ =
        differs_on_purpose_ ||
        (accepted && (finding.check == "smoke" || finding.check == "fresh_inputs"));
  }
  report_.failures.push_back(std::move(finding));
}

void Ledger::record(const harness::CheckOutcome& outcome, const std::string& cell) {
  report::CheckResult& line = line_of(outcome.check);
  line.trials += outcome.passed + (outcome.failure ? 1 : 0);
  line.skipped_trials += outcome.skipped;
  if (outcome.failure) {
    report::Finding found = finding(outcome.check, cell);
    found.message = "head " + outcome.failure->message;
    found.details = outcome.failure->details;
    found.log_tail = outcome.failure->log_tail;
    add_failure(std::move(found));
  } else if (line.status == Status::skipped) {
    if (outcome.passed > 0 || line.summary.empty()) line.summary = outcome.summary;
    if (outcome.passed > 0) line.status = Status::pass;
  }
}

void Ledger::record(const harness::Verification& audit, const std::string& cell) {
  for (const harness::CheckOutcome& outcome : audit.outcomes) record(outcome, cell);
  for (const std::string& text : audit.notes) note(text);
  if (audit.reference_error) {
    const report::ReferenceError known = kernel_.reference_error.value_or(report::ReferenceError{});
    kernel_.reference_error = {std::max(known.base, audit.reference_error->base),
                               std::max(known.head, audit.reference_error->head)};
  }
}

void Ledger::blame(const harness::Fault& fault, Check check, const std::string& cell) {
  report::Finding found = finding(check, cell);
  found.side = name_of(fault.side);
  const bool either = fault.kind == harness::Fault::Kind::no_device;
  found.message = fmt::format("{} {}", either ? "the kernel" : found.side, fault.what());
  found.log_tail = fault.log_tail;
  if (fault.side == Side::head && fault.is_the_kernels()) {
    add_failure(std::move(found));
    return;
  }
  if (line_of(check).summary.empty()) line_of(check).summary = found.message;
  report_.errors.push_back(std::move(found));
}

void Ledger::fail(Check check, const std::string& cell, const std::string& message,
                  std::vector<std::string> details) {
  report::Finding found = finding(check, cell);
  found.message = message;
  found.details = std::move(details);
  add_failure(std::move(found));
}

void Ledger::note(const std::string& text) {
  if (std::ranges::count(kernel_.notes, text) == 0) kernel_.notes.push_back(text);
}

void Ledger::record_provenance(Side side, harness::Runner& runner) {
  const harness::Status status = runner.inspect();
  report::Provenance& provenance = side == Side::base ? kernel_.base : kernel_.head;
  provenance = {status.python, status.torch, status.threads, status.flags, {}};
  const std::vector<std::string> files(runner.files().begin(), runner.files().end());
  const std::vector<std::string> hashes = git::hash_files(runner.site().tree, files);
  std::string module = runner.site().location.entry.module + ".py";
  std::replace(module.begin(), module.end() - 3, '.', '/');
  for (std::size_t index = 0; index < files.size(); ++index) {
    provenance.files.push_back({files[index], hashes.at(index)});
    if (side == Side::head && kernel_.file.empty() && files[index].ends_with(module)) {
      kernel_.file = files[index];
    }
  }
  if (!status.gpu.empty()) report_.machine.gpu = status.gpu;
  if (status.debug_build) {
    warn_once(report_,
              {fmt::format("{}'s torch is a debug build", name_of(side)),
               "it was compiled without optimisation, so its times say little of a release's",
               "gate with a release build of torch"});
  }
}

void Ledger::close(const std::string& reason) {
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
