#include "gate/run/kernel_run.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <atomic>

#include "gate/run/blame.hpp"
#include "gate/run/cell_profile.hpp"
#include "gate/run/code_layout.hpp"
#include "gate/run/memory_gate.hpp"
#include "gate/run/speed_gate.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"

namespace kg::run {

using harness::Check;
using harness::Fault;
using harness::Side;
using report::Presence;

/// The estimate for a first compile, which is cold on a new runner.
constexpr double kUsualCompileSeconds = 20;

KernelRun::KernelRun(const Context& context, const PlannedKernel& plan,
                     std::unique_ptr<harness::Target> target)
    : context_(context),
      plan_(plan),
      target_(std::move(target)),
      report_(context.request, plan, target_->checks(), context.report) {
  if (const auto own = plan.spec.thresholds.own_time_budget) own_budget_ = Budget{own->count()};
  list_cells();
}

void KernelRun::list_cells() {
  slots_.clear();
  // The plan has dealt out a kernel's cells already.
  const report::Shard shard =
      plan_.spec.suite ? context_.request.shard.value_or(report::Shard{}) : report::Shard{};
  const std::vector<harness::TargetCell> cells = target_->cells();
  for (auto index = static_cast<std::size_t>(shard.index - 1); index < cells.size();
       index += static_cast<std::size_t>(shard.count)) {
    slots_.push_back({index, cells[index], blank_cell(plan_.spec, cells[index].name)});
  }
  expect_timed_cells(static_cast<int>(
      std::ranges::count_if(slots_, [&](const Slot& slot) { return is_timed(slot); })));
}

void KernelRun::expect_timed_cells(int count) {
  // Kernels that are verified side by side share the budget.
  std::atomic_ref(budget().cells_to_come) += count - std::exchange(cells_to_come_, count);
}

bool KernelRun::is_timed(const Slot& slot) const {
  return context_.request.time && plan_.presence == Presence::both &&
         slot.outline.untimed_because.empty();
}

harness::Target::OnCheck KernelRun::show_check() const {
  return
      [this](Check check) { context_.progress.update(std::string(name_of(check)), std::nullopt); };
}

template <typename Step>
bool KernelRun::attempt(Check check, const std::string& label, Step step) {
  try {
    step();
    return true;
  } catch (const Fault& fault) {
    blame(fault, check, label);
  } catch (const harness::Unsuitable& reason) {
    refuse(fmt::format("kernel {}, at {}: {}; correct its `dims` or `inputs`", plan_.spec.name,
                       label, reason.what()),
           check);
  } catch (const harness::Misconfigured& reason) {
    refuse(fmt::format("kernel {} {}", plan_.spec.name, reason.what()), check);
  } catch (const UsageError& error) {
    refuse(error.what(), check);
  } catch (const std::exception& error) {
    blame({Fault::Kind::unexpected, Side::head, error.what()}, check, label);
  }
  return false;
}

void KernelRun::blame(const Fault& fault, Check check, const std::string& label) {
  if (fault.side == Side::head && fault.is_the_kernels() && check == Check::build && !head_alone_) {
    // Only base can show whether that is the change's doing.
    try {
      target_->try_base();
    } catch (const Fault& bases) {
      if (are_alike(bases, fault)) report_.blame(bases, check, {label});
    } catch (const std::exception& error) {
      report_.blame({Fault::Kind::unexpected, Side::base, error.what()}, check, {label});
    }
  }
  report_.blame(fault, check, {label});
  base_broken_ = base_broken_ || (fault.side == Side::base && fault.is_the_sides());
  skip_reason_ = fault.is_the_sides()
                     ? fmt::format("not run, since {} does not {}", name_of(fault.side),
                                   check == Check::build ? "build or load" : "run")
                     : "not run, since the kernel's run broke off";
}

void KernelRun::refuse(const std::string& message, Check check) {
  // Bad usage ends the run with no report, which must not cost a failure that has been found.
  if (context_.report.failures.empty() && !context_.others_have_failed()) throw UsageError(message);
  blame({Fault::Kind::unexpected, Side::head, message}, check, "");
}

int KernelRun::discover() {
  if (!plan_.spec.suite || !plan_.runs_here) return 0;
  assembled_ = assemble(plan_.presence == Presence::added);
  return static_cast<int>(std::ranges::count_if(
      target_->cells(), [](const auto& cell) { return cell.untimed_because.empty(); }));
}

void KernelRun::verify() {
  if (plan_.presence == Presence::removed) {
    skip_reason_ = "not run, since head has no such kernel";
    report_.fail(Check::build, {}, "head's config no longer has this kernel");
    return;
  }
  if (!plan_.runs_here) {
    skip_reason_ = plan_.presence == Presence::untouched ? "the change is outside its `paths`"
                                                         : "its cells are in other shards";
    return;
  }
  if (!assembled_) assembled_ = assemble(is_added());
  verified_ = *assembled_ && verify_groups();
  // A head that does not run outranks a broken base, so it has to be tried alone.
  if (!verified_ && base_broken_ && !head_alone_ && assemble(true)) verify_groups();
  for (Slot& slot : slots_) {
    if (verified_ && !standing().is_wrong && !slot.outline.compiled) weigh(slot);
  }
  if (verified_ && !standing().is_wrong && !head_alone_ && !unproven_) {
    attempt(Check::smoke, "", [&] { find_unchanged(); });
  }
  if (!verified_ || standing().is_wrong) expect_timed_cells(0);
}

void KernelRun::begin_timing() {
  for (Slot& slot : slots_) {
    if (!verified_ || standing().is_wrong) break;
    attempt(Check::smoke, report::label_of(slot.cell), [&] {
      if (slot.outline.compiled && compile_and_verify(slot)) weigh(slot);
      if (slot.runs && is_timed(slot) && !unproven_) begin_timing(slot);
    });
  }
  expect_timed_cells(0);
  target_->rest();
}

bool KernelRun::is_added() {
  if (!plan_.may_be_new) return plan_.presence == Presence::added;
  try {
    target_->build(false);
    target_->load();
  } catch (const Fault& fault) {
    // assemble() meets any other fault again, and reports it.
    if (fault.side != Side::base || !fault.is_the_kernels()) return false;
    report_.mark_as_added();
    report_.note(fmt::format("this change adds the config, and with it base {}", fault.what()));
    return true;
  } catch (const harness::Misconfigured&) {
    return false;
  }
  return false;
}

bool KernelRun::assemble(bool head_alone) {
  head_alone_ = head_alone;
  return attempt(Check::build, slots_.empty() ? "" : report::label_of(slots_.front().cell), [&] {
    if (auto warning = debug_build_warning(plan_.head_location, plan_.spec.settings)) {
      warn_once(context_.report, *warning);
    }
    target_->build(head_alone);
    context_.progress.begin("loading " + plan_.spec.name, std::nullopt);
    for (const std::string& note : target_->load()) report_.note(note);
    list_cells();
    report_.record(
        {Check::build, head_alone ? "head builds and loads" : "both sides build and load", 1}, {});
  });
}

bool KernelRun::verify_groups() {
  const std::vector<harness::CellName> groups = target_->groups();
  for (std::size_t group = 0; group < groups.size() && !standing().is_wrong; ++group) {
    const report::Cell cells = blank_cell(plan_.spec, groups[group]);
    if (!attempt(Check::smoke, report::label_of(cells), [&] { verify_group(group, cells); })) {
      return false;
    }
  }
  return true;
}

void KernelRun::verify_group(std::size_t group, const report::Cell& cells) {
  context_.progress.begin("verifying " + cells.id, std::nullopt);
  target_->study(group);
  if (context_.request.verify) record(target_->verify(group, show_check()), cells);
  for (const Side side : harness::kSides) {
    if (side == Side::base && head_alone_) continue;
    if (const auto found = target_->provenance(side)) report_.record_provenance(side, *found);
  }
}

void KernelRun::record(const harness::Verification& verification, const report::Cell& cells) {
  report_.record(verification, {report::label_of(cells)});
  unproven_ = unproven_ || verification.unproven;
}

bool KernelRun::compile_and_verify(Slot& slot) {
  bool compiles = true;
  for (const Side side : harness::kSides) {
    context_.progress.begin(fmt::format("compiling {}'s {}", name_of(side), slot.cell.id),
                            compile_seconds_[side].value_or(kUsualCompileSeconds));
    const double began = context_.clock.seconds();
    harness::Compilation compiled;
    const auto compile = [&] { compiled = target_->compile(slot.index, side); };
    // Head is compiled even if base cannot be: the two may fail alike.
    compiles = attempt(Check::smoke, report::label_of(slot.cell), compile) && compiles;
    compile_seconds_[side] = context_.clock.seconds() - began;
    if (side == Side::base && head_alone_) continue;
    if (compiled.fell_back) {
      note_fall_back(slot.cell, side);
    } else if (compiled.graph_breaks > 0) {
      slot.cell.notes.push_back(
          fmt::format("{} has {}, around which it runs eagerly", name_of(side),
                      counted(static_cast<std::size_t>(compiled.graph_breaks), "graph break")));
    }
  }
  if (compiles && context_.request.verify) {
    context_.progress.begin("verifying " + slot.cell.id, std::nullopt);
    record(target_->verify_compiled(slot.index, show_check()), slot.cell);
  }
  return compiles;
}

void KernelRun::weigh(Slot& slot) {
  const std::string label = report::label_of(slot.cell);
  if (head_alone_ || standing().is_wrong) return;
  const bool weighs =
      context_.request.verify && std::ranges::count(target_->checks(), Check::peak_memory) > 0;
  slot.runs = !weighs || attempt(Check::smoke, label, [&] {
    show_check()(Check::peak_memory);
    gate_memory(*target_, slot.index, plan_.spec.thresholds.max_memory_increase, report_,
                slot.cell);
  });
}

void KernelRun::find_unchanged() {
  if (context_.request.ignore_paths) return;
  const bool skips = plan_.spec.skip_unchanged;
  for (Slot& slot : slots_) {
    if (!is_timed(slot)) continue;
    context_.progress.update("what the change reaches", std::nullopt);
    slot.cell.unchanged = target_->unchanged(slot.index);
    if (!skips) {
      // It is only for a word of advice.
      if (slot.cell.unchanged.empty()) return;
    } else if (!slot.cell.unchanged.empty()) {
      slot.outline.untimed_because = "not timed, since " + slot.cell.unchanged;
      expect_timed_cells(cells_to_come_ - 1);
      ++skipped_cells_;
    } else if (const std::string part = target_->reached_by(slot.index); !part.empty()) {
      slot.cell.notes.push_back("timed, since it may be reached by the change to " + part);
    }
  }
}

stats::Policy KernelRun::policy_for(const Slot& slot) const {
  const config::Thresholds& thresholds = plan_.spec.thresholds;
  return {.noise_band = slot.cell.noise_band,
          .confidence = thresholds.confidence,
          .cells = context_.plan.timed_cells,
          .must_decide = thresholds.fail_on_undecided};
}

void KernelRun::begin_timing(Slot& slot) {
  const Place place{report::label_of(slot.cell), Stage::timing};
  TimedCell::Alarms alarms{
      [this, place](const harness::Failure& failure) {
        report_.record({.check = Check::fresh_inputs, .failure = failure}, place);
      },
      [this, place](const Fault& fault) { report_.blame(fault, Check::smoke, place); }};
  slot.source = target_->pairs(slot.index, !standing().differs_on_purpose);
  slot.timed.emplace(*slot.source, policy_for(slot),
                     harness::derive(context_.report.seed, slot.cell.id), slot.cell,
                     std::move(alarms));
  --cells_to_come_;
  context_.scheduler.add(*slot.timed, budget());
  // While its compiled workers are still there.
  if (!slot.timed->is_open()) conclude(slot);
}

void KernelRun::conclude(Slot& slot) {
  slot.concluded = true;
  slot.timed->conclude();
  if (!slot.cell.timing) {
    slot.cell.unchanged.clear();
    return;
  }
  if (const auto scrutiny = slot.source->scrutiny()) record_scrutiny(*scrutiny, slot.cell, report_);
  bool looks_slower = slot.timed->still_looks_slower();
  if ((looks_slower || slot.cell.verdict == report::Speed::slower) && clears_when_aligned(slot))
    looks_slower = false;
  gate_speed(slot.cell, plan_.spec.thresholds.fail_on_undecided, looks_slower, report_);

  const report::Speed verdict = slot.cell.verdict;
  const bool changed = verdict == report::Speed::faster || verdict == report::Speed::slower;
  const Request::Profiles wanted = context_.request.profiles;
  if (slot.outline.has_profile && (wanted == Request::Profiles::all_cells ||
                                   (wanted == Request::Profiles::changed_cells && changed))) {
    add_profiles(slot);
  }
}

bool KernelRun::clears_when_aligned(Slot& slot) {
  const auto pairs = [&] {
    return target_->aligned_pairs(slot.index, !standing().differs_on_purpose);
  };
  const std::uint64_t seed = harness::derive(context_.report.seed, slot.cell.id + " aligned");
  return rule_out_code_layout(slot.cell, {pairs, policy_for(slot), seed, budget().total},
                              context_.clock, context_.progress);
}

void KernelRun::add_profiles(Slot& slot) {
  context_.progress.begin("profiling " + slot.cell.id, std::nullopt);
  try {
    slot.cell.base_profile = profile_cell(*target_, slot.index, Side::base, slot.cell);
    slot.cell.head_profile = profile_cell(*target_, slot.index, Side::head, slot.cell);
  } catch (const Fault& fault) {
    // The verdict stands without its explanation.
    slot.cell.base_profile.reset();
    slot.cell.notes.push_back(
        fmt::format("no profile, since {} {}", name_of(fault.side), fault.what()));
  } catch (const std::exception& error) {
    slot.cell.base_profile.reset();
    slot.cell.notes.push_back(fmt::format("no profile: {}", error.what()));
  }
}

std::string KernelRun::why_untimed() const {
  if (head_alone_) return "there is no base to compare with";
  if (!context_.request.time) return "only verified";
  if (unproven_) return "not timed, since its results could not be checked";
  return "not timed, since a check failed";
}

void KernelRun::finish() {
  for (Slot& slot : slots_) {
    if (slot.timed && !slot.concluded) {
      attempt(Check::smoke, report::label_of(slot.cell), [&] { conclude(slot); });
    }
    if (!slot.timed) {
      const std::string& own_reason = slot.outline.untimed_because;
      // It was not this that left it untimed.
      if (own_reason.empty()) slot.cell.unchanged.clear();
      slot.cell.notes.push_back(own_reason.empty() ? why_untimed() : own_reason);
    }
    context_.report.cells.push_back(slot.cell);
  }
  target_->rest();
  if (skip_reason_.empty() && !context_.request.verify) skip_reason_ = "only timed";
  if (skip_reason_.empty() && standing().is_wrong) skip_reason_ = "not run, since a check failed";
  if (skip_reason_.empty()) {
    const bool could_time = context_.request.time && !head_alone_ && !unproven_;
    skip_reason_ = could_time ? "no cell is timed" : why_untimed();
  }
  report_.close(skip_reason_);
}

}  // namespace kg::run
