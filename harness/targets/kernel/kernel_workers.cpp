#include "harness/targets/kernel/kernel_workers.hpp"

#include <algorithm>
#include <future>

#include "harness/workers/forked_workers.hpp"
#include "harness/workers/resident_worker.hpp"

namespace kg::harness {
namespace {

bool runs_reference(KernelWorkers::Job job) {
  using enum KernelWorkers::Job;
  return job == reference || job == probe || job == precise;
}

}  // namespace

KernelWorkers::KernelWorkers(Servers& servers, InputRegion& inputs, RunSettings settings,
                             PerSide<BuiltTree> sites, const std::vector<Workload>& workloads)
    : servers_(&servers),
      inputs_(&inputs),
      settings_(std::move(settings)),
      sites_(std::move(sites)),
      own_inputs_(std::ranges::any_of(workloads, leaves_inputs_to_file)),
      has_init_(std::ranges::any_of(workloads,
                                    [](const Workload& each) { return each.init.has_value(); })),
      takes_self_(std::ranges::any_of(workloads, [](const Workload& each) {
        return !each.init && std::ranges::count(each.inputs, "self", &InputSpec::name) > 0;
      })) {}

Runner& KernelWorkers::runner(Job job) {
  std::unique_ptr<Runner>& found = runners_[job];
  if (found) return *found;
  found = new_runner(job);
  if (!settings_.reference || !runs_reference(job) || needs_torch(settings_)) return *found;
  const Loaded& loaded = found->loaded();
  const auto wanted = loaded.annotated_for ? loaded.annotated_for : loaded.imports_suggest;
  if (wanted && wanted != loaded.framework) {
    references_framework_ = wanted;
    found = new_runner(job);
  }
  return *found;
}

LoadRequest KernelWorkers::request_for(Job job) {
  LoadRequest request{.site = job == Job::head || job == Job::traced_head || job == Job::follower
                                  ? sites_.head
                                  : sites_.base,
                      .default_entries = {"ModelNew", "Model", "run"},
                      .own_inputs = own_inputs_,
                      .has_init = has_init_,
                      .takes_self = takes_self_,
                      .calls_kernel = job != Job::helper};
  Location& location = request.site.location;
  const auto load_python = [&](const Symbol& symbol) {
    location.entry = symbol;
    location.library.clear();
    request.is_aside = true;
  };
  if (settings_.reference && runs_reference(job)) {
    load_python(*settings_.reference);
    if (references_framework_) location.framework = references_framework_;
    request.default_entries = {"Model", "ModelNew", "run"};
  } else if (job == Job::helper && !location.library.empty()) {
    // A native kernel's generator and comparison are Python all the same, and need no entry.
    load_python({.module = "builtins", .attribute = "print"});
  }
  if (job == Job::traced_base || job == Job::traced_head) request.trace = changed_;
  if (job == Job::follower) request.follow = followed_;
  if (job != Job::base) request.hints = [this] { return side(Side::base).loaded().hints; };
  if (!own_inputs_) std::ranges::rotate(request.default_entries, request.default_entries.end() - 1);
  return request;
}

std::unique_ptr<Runner> KernelWorkers::apart(Side side, Device device,
                                             const Environment& variables) {
  LoadRequest request = request_for(side == Side::base ? Job::base : Job::head);
  request.calls_kernel = device != Device::cpu;
  for (const auto& [name, value] : variables) request.site.environment[name] = value;
  // It shares no import with the others, and its first calls compile.
  return std::make_unique<ResidentWorker>(spawner_for(*servers_, *inputs_, settings_), settings_,
                                          std::move(request), [](bool) { return false; });
}

std::unique_ptr<Runner> KernelWorkers::new_runner(Job job) {
  LoadRequest request = request_for(job);
  std::unique_ptr<Spawner> spawner = spawner_for(*servers_, *inputs_, settings_);
  if (settings_.device == Device::cpu) {
    return std::make_unique<ForkedWorkers>(std::move(spawner), settings_, std::move(request));
  }
  return std::make_unique<ResidentWorker>(
      std::move(spawner), settings_, std::move(request),
      [this, job](bool desperate) { return make_room_for(job, desperate); });
}

void KernelWorkers::start_sides() { start_together({&side(Side::base), &side(Side::head)}); }

PerSide<WrittenFor> KernelWorkers::settle_frameworks() {
  start_sides();
  PerSide<WrittenFor> signs;
  for (const Side each : {Side::head, Side::base}) {
    const Loaded& loaded = side(each).loaded();
    const Location& location = sites_[each].location;
    if (!location.library.empty()) continue;
    signs[each] = {location.framework ? location.framework : loaded.annotated_for,
                   loaded.imports_suggest, loaded.framework};
  }
  const PerSide<Framework> chosen = frameworks_for(signs, settings_);
  bool changed = false;
  for (const Side each : kSides) {
    Location& location = sites_[each].location;
    if (!location.library.empty() || signs[each].given == chosen[each]) continue;
    location.framework = signs[each].given = chosen[each];
    changed = true;
  }
  if (changed) {
    runners_.clear();
    start_sides();
  }
  return signs;
}

void KernelWorkers::start_together(const PerSide<Runner*>& runners) {
  // On a GPU one side may have to make room for the other.
  if (settings_.device != Device::cpu) return;
  // One side that stands in for both has one chain of imports, which two threads must not share.
  if (sites_.base.side == sites_.head.side) return;
  if (!runners.base->starts_afresh() || !runners.head->starts_afresh()) return;
  inputs_->open();
  std::future<void> base = std::async(std::launch::async, [&] { runners.base->worker(); });
  runners.head->worker();
  base.get();
}

PerSide<Runner*> KernelWorkers::tracers(const std::vector<std::string>& changed) {
  changed_ = changed;
  const PerSide runners{&runner(Job::traced_base), &runner(Job::traced_head)};
  // A device may have no room for four.
  if (settings_.device != Device::cpu) retire_pair();
  start_together(runners);
  return runners;
}

void KernelWorkers::drop_tracers() {
  runners_.erase(Job::traced_base);
  runners_.erase(Job::traced_head);
}

Runner& KernelWorkers::follower(std::set<std::string> files) {
  followed_ = std::move(files);
  return runner(Job::follower);
}

bool KernelWorkers::make_room_for(Job job, bool desperate) {
  // The judge can do without the other workers' answers.
  const bool needed = job != Job::probe && job != Job::precise && job != Job::follower;
  const bool newly = desperate && needed && !takes_turns_;
  if (newly) takes_turns_ = true;
  for (auto& [other_job, other_runner] : runners_) {
    if (takes_turns_ && other_job != job) other_runner->retire();
  }
  return newly;
}

Runtime KernelWorkers::plain_runtime(const Runner& runner) {
  return runner.site().location.library.empty() ? Runtime::pytorch_eager : Runtime::libtorch;
}

void KernelWorkers::retire_pair() {
  for (const Side each : kSides) side(each).kill();
  for (const Side each : kSides) side(each).retire_for_timing();
}

bool KernelWorkers::retire_parents() {
  const bool base_had_one = side(Side::base).retire_parent();
  const bool head_had_one = side(Side::head).retire_parent();
  return servers_->imports().drop(kSlowStartSeconds) || base_had_one || head_had_one;
}

void KernelWorkers::rest() {
  for (auto& [job, each] : runners_) each->kill();
  drop_tracers();
  runners_.erase(Job::probe);
  runners_.erase(Job::precise);
  for (auto& [job, each] : runners_) each->reset();
  inputs_->release();
}

void KernelWorkers::move_to(Servers& servers, InputRegion& inputs) {
  rest();
  runners_.clear();
  servers_ = &servers;
  inputs_ = &inputs;
}

}  // namespace kg::harness
