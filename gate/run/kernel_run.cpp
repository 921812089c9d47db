#include "gate/run/kernel_run.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/run/memory_gate.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"

namespace kg::run {

using harness::Check;
using harness::Fault;
using harness::Side;
using report::Presence;

/// The estimate for a first compile, which is cold on a new runner.
constexpr double kUsualCompileSeconds = 20;

KernelRun::KernelRun(const Context& context, const PlannedKernel& plan)
    : context_(context),
      plan_(plan),
      ledger_(context.request, plan, context.accepts, context.report) {
  if (const auto own = plan.spec.thresholds.own_time_budget) own_budget_ = Budget{own->count()};
  for (const PlannedCell& cell : plan.cells) {
    slots_.push_back({cell, blank_cell(plan.spec, cell)});
    budget().cells_to_come += is_timed(slots_.back()) ? 1 : 0;
  }
}

bool KernelRun::is_timed(const Slot& slot) const {
  return context_.request.time && plan_.presence == Presence::both &&
         plan_.spec.cases[slot.planned.case_index].timed;
}

template <typename Step>
bool KernelRun::attempt(Check check, const std::string& label, Step step) {
  try {
    step();
    return true;
  } catch (const Fault& fault) {
    ledger_.blame(fault, check, label);
    base_broken_ = base_broken_ || (fault.side == Side::base && fault.is_the_kernels());
    skip_reason_ = fmt::format("not run, since {} does not {}", name_of(fault.side),
                               check == Check::build ? "build or load" : "run");
    return false;
  } catch (const harness::Unsuitable& reason) {
    throw UsageError(fmt::format("kernel {}, at {}: {}; correct its `dims` or `inputs`",
                                 plan_.spec.name, label, reason.what()));
  }
}

void KernelRun::start() {
  if (plan_.presence == Presence::removed) {
    skip_reason_ = "not run, since head has no such kernel";
    ledger_.fail(Check::build, "", "head's config no longer has this kernel");
    return;
  }
  if (slots_.empty()) {
    skip_reason_ = plan_.presence == Presence::untouched ? "the change is outside its `paths`"
                                                         : "its cells are in other shards";
    return;
  }
  const auto waiting = static_cast<int>(
      std::ranges::count_if(slots_, [&](const Slot& slot) { return is_timed(slot); }));
  const int cells_after = budget().cells_to_come - waiting;
  const bool verified = assemble(plan_.presence == Presence::added) && verify_plainly();
  // A head that does not run outranks a broken base, so it has to be tried alone.
  if (!verified && base_broken_ && !head_alone_ && assemble(true)) verify_plainly();
  for (Slot& slot : slots_) {
    if (verified && !ledger_.is_wrong()) measure(slot);
  }
  budget().cells_to_come = cells_after;
  if (workers_) workers_->rest();
}

bool KernelRun::assemble(bool head_alone) {
  head_alone_ = head_alone;
  for (Slot& slot : slots_) slot.subject = nullptr;
  subjects_.clear();
  const harness::RunSettings& settings = plan_.spec.settings;
  return attempt(Check::build, report::label_of(slots_.front().cell), [&] {
    if (auto warning = debug_build_warning(plan_.head_location, settings)) {
      warn_once(context_.report, *warning);
    }
    build::Workspace& workspace = context_.workspace;
    const harness::BuiltTree head = workspace.build(Side::head, plan_.head_location, settings);
    const harness::BuiltTree base =
        head_alone ? head : workspace.build(Side::base, plan_.spec.location, settings);
    const harness::Workload& workload = plan_.spec.cases.front().workload;
    workers_.emplace(workspace.servers(), context_.inputs, settings, harness::PerSide{base, head},
                     workload);
    context_.progress.begin("loading " + plan_.spec.name, std::nullopt);
    workers_->side(Side::head).loaded();
    if (!workers_->side(Side::base).loaded().own_inputs && workload.inputs.empty() &&
        !workload.generator) {
      throw UsageError(
          fmt::format("kernel {} has no inputs: {} defines no get_inputs(), so describe them under "
                      "`inputs:` in a "
                      "config, which `kernelgate init` can start",
                      plan_.spec.name, file_of(base.location)));
    }
    drop_batches_if_none();
    ledger_.record(
        {Check::build, head_alone ? "head builds and loads" : "both sides build and load", 1}, "");
  });
}

/// A file in the KernelBench form need not have a batch size to set.
void KernelRun::drop_batches_if_none() {
  const harness::Loaded& loaded = workers_->side(Side::base).loaded();
  if (!loaded.own_inputs || loaded.sizes.contains(harness::kBatch)) return;
  std::deque<Slot> kept;
  for (const Slot& slot : slots_) {
    PlannedCell planned = slot.planned;
    if (!planned.batch ||
        *planned.batch == plan_.spec.cases[planned.case_index].batch_sizes.front()) {
      if (planned.batch)
        ledger_.note("get_inputs() reads no `batch_size`, so `batch_sizes` has no effect");
      planned.batch.reset();
      kept.push_back({planned, blank_cell(plan_.spec, planned)});
    }
  }
  slots_.swap(kept);
}

bool KernelRun::verify_plainly() {
  return std::ranges::all_of(slots_, [&](const Slot& slot) {
    if (slot.subject != nullptr || ledger_.is_wrong()) return true;
    return attempt(Check::smoke, report::label_of(slot.cell),
                   [&] { verify_group(slot.planned.case_index, slot.planned.dtype); });
  });
}

void KernelRun::verify_group(std::size_t case_index, harness::DType dtype) {
  std::vector<Slot*> group;
  std::set<std::optional<std::int64_t>> batches;
  for (Slot& slot : slots_) {
    if (slot.planned.case_index != case_index || slot.planned.dtype != dtype) continue;
    group.push_back(&slot);
    batches.insert(slot.planned.batch);
  }
  const harness::Runtime runtime =
      harness::KernelWorkers::plain_runtime(workers_->side(Side::head));
  const auto only_batch = batches.size() == 1 ? *batches.begin() : std::nullopt;
  const report::Cell all = blank_cell(plan_.spec, {case_index, runtime, dtype, only_batch});
  context_.progress.begin("verifying " + all.id, std::nullopt);

  const harness::Workload& workload = plan_.spec.cases[case_index].workload;
  const std::string name =
      fmt::format("{}/{}/{}", plan_.spec.name, workload.case_name, name_of(dtype));
  harness::KernelCase& subject = subjects_.emplace_back(
      *workers_, workload, dtype, *batches.begin(), harness::derive(context_.report.seed, name));
  for (Slot* slot : group) slot->subject = &subject;
  std::vector<harness::Sizes> sizes;
  sizes.reserve(batches.size());
  for (const auto& batch : batches) sizes.push_back(subject.sizes_at(batch));
  audit(subject, runtime, sizes, report::label_of(all));

  for (const Side side : harness::kSides) {
    if (side == Side::head || !head_alone_) ledger_.record_provenance(side, workers_->side(side));
  }
}

void KernelRun::audit(harness::KernelCase& subject, harness::Runtime runtime,
                      const std::vector<harness::Sizes>& sizes, const std::string& label) {
  if (!context_.request.verify) return;
  const auto show = [&](Check check) {
    context_.progress.update(std::string(name_of(check)), std::nullopt);
  };
  ledger_.record(subject.verify(runtime, sizes, show), label);
}

void KernelRun::compile_and_verify(Slot& slot) {
  harness::KernelCase& subject = *slot.subject;
  const harness::Runtime runtime = slot.planned.runtime;
  const harness::Inputs inputs = subject.ordinary_inputs(slot.sizes(), subject.seed);
  for (const Side side : harness::kSides) {
    context_.progress.begin(fmt::format("compiling {}'s {}", name_of(side), slot.cell.id),
                            compile_seconds_[side].value_or(kUsualCompileSeconds));
    const harness::Stopwatch clock;
    harness::Runner& runner = workers_->side(side);
    runner.prepare(inputs, runtime);
    compile_seconds_[side] = clock.seconds();
    const harness::CompilerStatus status = runner.inspect().compiler;
    if (side == Side::base && head_alone_) continue;
    if (status.fell_back) {
      note_fall_back(slot.cell, side);
    } else if (status.graph_breaks > 0) {
      slot.cell.notes.push_back(
          fmt::format("{} has {}, around which it runs eagerly", name_of(side),
                      counted(static_cast<std::size_t>(status.graph_breaks), "graph break")));
    }
  }
  context_.progress.begin("verifying " + slot.cell.id, std::nullopt);
  audit(subject, runtime, {slot.sizes()}, report::label_of(slot.cell));
}

void KernelRun::measure(Slot& slot) {
  const std::string label = report::label_of(slot.cell);
  const config::Thresholds& thresholds = plan_.spec.thresholds;
  const harness::Runtime runtime = slot.planned.runtime;
  if (is_compiled(runtime) && !attempt(Check::smoke, label, [&] { compile_and_verify(slot); }))
    return;
  if (head_alone_ || ledger_.is_wrong()) return;
  const bool runs = !context_.request.verify || attempt(Check::smoke, label, [&] {
    context_.progress.update("peak_memory", std::nullopt);
    gate_memory(*slot.subject, runtime, slot.sizes(), thresholds.max_memory_increase, ledger_,
                slot.cell);
  });
  if (!runs || !is_timed(slot)) return;
  const stats::Policy policy{.noise_band = thresholds.noise_band,
                             .confidence = thresholds.confidence,
                             .cells = context_.plan.timed_cells,
                             .must_decide = thresholds.fail_on_undecided};
  slot.timed.emplace(*slot.subject, runtime, slot.sizes(), policy, ledger_, slot.cell);
  context_.sampling.begin(*slot.timed, budget());
  // While its compiled workers are still there.
  if (!slot.timed->is_open()) conclude(slot);
}

void KernelRun::conclude(Slot& slot) {
  slot.timed->conclude(plan_.spec.thresholds.fail_on_undecided);
  slot.concluded = true;
  const report::Speed verdict = slot.cell.verdict;
  const bool changed = verdict == report::Speed::faster || verdict == report::Speed::slower;
  const Request::Profiles wanted = context_.request.profiles;
  if (verdict == report::Speed::untimed || wanted == Request::Profiles::none ||
      (wanted == Request::Profiles::changed_cells && !changed) ||
      slot.planned.runtime == harness::Runtime::libtorch) {
    return;
  }
  context_.progress.begin("profiling " + slot.cell.id, std::nullopt);
  const auto profile = [&](Side side) {
    return context_.profiler.profile(*slot.subject, side, slot.planned.runtime, slot.cell);
  };
  try {
    slot.cell.base_profile = profile(Side::base);
    slot.cell.head_profile = profile(Side::head);
  } catch (const Fault& fault) {
    // The verdict stands without its explanation.
    slot.cell.base_profile.reset();
    slot.cell.notes.push_back(
        fmt::format("no profile, since {} {}", name_of(fault.side), fault.what()));
  }
}

void KernelRun::finish() {
  std::string untimed = "not timed, since a check failed";
  if (!context_.request.time) untimed = "only verified";
  if (head_alone_) untimed = "there is no base to compare with";
  for (Slot& slot : slots_) {
    if (slot.timed && !slot.concluded) conclude(slot);
    if (!slot.timed) {
      slot.cell.notes.push_back(plan_.spec.cases[slot.planned.case_index].timed
                                    ? untimed
                                    : "the config says `timed: false`");
    }
    context_.report.cells.push_back(slot.cell);
  }
  if (workers_) workers_->rest();
  if (skip_reason_.empty() && !context_.request.verify) skip_reason_ = "only timed";
  if (skip_reason_.empty() && ledger_.is_wrong()) skip_reason_ = "not run, since a check failed";
  if (skip_reason_.empty())
    skip_reason_ = context_.request.time && !head_alone_ ? "no cell is timed" : untimed;
  ledger_.close(skip_reason_);
}

}  // namespace kg::run
