#include "harness/targets/kernel/kernel_target.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "harness/targets/kernel/kernel_pairs.hpp"
#include "harness/targets/kernel/memory.hpp"
#include "harness/targets/kernel/profile.hpp"
#include "harness/targets/kernel/reach.hpp"
#include "harness/targets/kernel/toolchain.hpp"

namespace kg::harness {

std::vector<Check> KernelTarget::checks() const {
  std::vector<Check> all;
  for (std::size_t index = 0; index < kCheckNames.size(); ++index) {
    all.push_back(static_cast<Check>(index));
  }
  // Only a suite has a `test:` command.
  std::erase(all, Check::test);
  return all;
}

std::vector<TargetCell> KernelTarget::cells() const {
  std::vector<TargetCell> outlines;
  for (const KernelCell& cell : plan_.cells) outlines.push_back(cell.outline);
  return outlines;
}

void KernelTarget::build(bool head_alone) {
  groups_.clear();
  const BuiltTree head = plan_.build_tree(Side::head);
  const BuiltTree base = head_alone ? head : plan_.build_tree(Side::base);
  workers_.emplace(servers(), inputs(), plan_.settings, PerSide{base, head}, plan_.workloads);
}

std::vector<std::string> KernelTarget::load() {
  workers_->start_sides();
  workers_->side(Side::head).loaded();
  plain_runtime_ = KernelWorkers::plain_runtime(workers_->side(Side::head));
  Runner& base = workers_->side(Side::base);
  const Loaded& loaded = base.loaded();
  const auto bare = std::ranges::find_if(plan_.workloads, leaves_inputs_to_file);
  if (!loaded.own_inputs && bare != plan_.workloads.end()) {
    const Location& location = base.site().location;
    throw Misconfigured(
        fmt::format("has no inputs{}: {} defines no get_inputs(), so describe them under `inputs:` "
                    "in a config, which `kernelgate init` can start",
                    bare->case_name.empty() ? "" : " in case " + bare->case_name,
                    location.library.empty() ? location.entry.file : location.library));
  }
  std::vector<std::string> notes;
  // A file in the KernelBench form need not have a batch size to set.
  if (loaded.own_inputs && !loaded.sizes.contains(kBatch) && drop_batches()) {
    notes.emplace_back("get_inputs() reads no `batch_size`, so `batch_sizes` has no effect");
  }
  for (const KernelCell& cell : plan_.cells) group_of(cell).batches.insert(cell.outline.name.batch);
  return notes;
}

void KernelTarget::try_base() {
  const BuiltTree base = plan_.build_tree(Side::base);
  KernelWorkers(servers(), inputs(), plan_.settings, {base, base}, plan_.workloads)
      .side(Side::base)
      .loaded();
}

/// Keeps one cell of those that differ only by batch. False if none had a batch.
bool KernelTarget::drop_batches() {
  const auto is_the_files = [&](const KernelCell& cell) {
    return leaves_inputs_to_file(plan_.workloads.at(cell.workload));
  };
  std::erase_if(plan_.cells, [&](const KernelCell& cell) {
    return is_the_files(cell) && !cell.has_first_batch;
  });
  bool had_one = false;
  for (KernelCell& cell : plan_.cells) {
    if (!is_the_files(cell)) continue;
    had_one = had_one || cell.outline.name.batch;
    cell.outline.name.batch.reset();
  }
  return had_one;
}

KernelTarget::Group& KernelTarget::group_of(const KernelCell& cell) {
  const auto found = std::ranges::find_if(groups_, [&](const Group& group) {
    return group.first.workload == cell.workload && group.first.dtype == cell.dtype;
  });
  return found != groups_.end() ? *found : groups_.emplace_back(Group{.first = cell});
}

std::vector<CellName> KernelTarget::groups() const {
  std::vector<CellName> names;
  for (const Group& group : groups_) {
    CellName& name = names.emplace_back(group.first.outline.name);
    name.runtime = name_of(plain_runtime_);
    if (group.batches.size() > 1) name.batch.reset();
  }
  return names;
}

KernelCase& KernelTarget::case_of(Group& group) {
  if (!group.studied) {
    const Workload& workload = plan_.workloads.at(group.first.workload);
    const DType dtype = group.first.dtype;
    const std::string label =
        fmt::format("{}/{}/{}", plan_.name, workload.case_name, name_of(dtype));
    group.studied = std::make_unique<KernelCase>(*workers_, workload, dtype, *group.batches.begin(),
                                                 derive(plan_.seed, label));
  }
  return *group.studied;
}

KernelTarget::Point KernelTarget::point_of(std::size_t cell) {
  const KernelCell& planned = plan_.cells.at(cell);
  KernelCase& kernel = case_of(group_of(planned));
  return {kernel, planned.runtime, kernel.sizes_at(planned.outline.name.batch)};
}

std::function<Inputs()> KernelTarget::Point::inputs_for(std::string_view purpose) const {
  return [point = *this, seeds = Random(derive(kernel.seed, purpose))]() mutable {
    return point.kernel.ordinary_inputs(point.sizes, seeds.next());
  };
}

Verification KernelTarget::verify(std::size_t group, const OnCheck& on_check) {
  KernelCase& kernel = case_of(groups_.at(group));
  std::vector<Sizes> sizes;
  for (const auto& batch : groups_[group].batches) sizes.push_back(kernel.sizes_at(batch));
  return kernel.verify(plain_runtime_, sizes, on_check, plan_.accepted);
}

std::optional<Provenance> KernelTarget::provenance(Side side) {
  Runner& runner = workers_->side(side);
  const Status status = runner.inspect();
  Provenance found{.python = status.python,
                   .torch = status.torch,
                   .gpu = status.gpu,
                   .debug_build = status.debug_build,
                   .threads = status.threads,
                   .flags = status.flags,
                   .tree = runner.site().tree,
                   .files = {runner.files().begin(), runner.files().end()}};
  found.compiler = compilers_of(found.tree, found.files);
  if (!runner.site().location.library.empty()) {
    found.openmp = openmp_of(runner.worker().process().pid(), found.tree);
  }
  std::string module = runner.site().location.entry.module;
  std::ranges::replace(module, '.', '/');
  const auto entry = std::ranges::find_if(
      found.files, [&](const std::string& file) { return file.ends_with(module + ".py"); });
  if (entry != found.files.end()) found.entry_file = *entry;
  return found;
}

Compilation KernelTarget::compile(std::size_t cell, Side side) {
  const Point point = point_of(cell);
  Runner& runner = workers_->side(side);
  runner.prepare(point.kernel.ordinary_inputs(point.sizes, point.kernel.seed), point.runtime);
  const CompilerStatus status = runner.inspect().compiler;
  return {status.fell_back, status.graph_breaks};
}

Verification KernelTarget::verify_compiled(std::size_t cell, const OnCheck& on_check) {
  const Point point = point_of(cell);
  return point.kernel.verify(point.runtime, {point.sizes}, on_check, plan_.accepted);
}

std::optional<MemoryUse> KernelTarget::memory(std::size_t cell, Side side, int attempt) {
  const Point point = point_of(cell);
  return measure_memory(workers_->side(side), point.inputs_for(fmt::format("memory {}", attempt)),
                        point.runtime);
}

std::string KernelTarget::unchanged(std::size_t cell) {
  TreeChange* const change = plan_.change ? plan_.change() : nullptr;
  if (change == nullptr) return "";
  const Point point = point_of(cell);
  const std::optional<std::string> reach =
      plan_.traces
          ? reach_of(*change, *workers_, point.inputs_for("trace"), is_compiled(point.runtime))
          : reach_by_files(*change, *workers_);
  if (!reach) return "the change reaches none of the code that it runs";
  reached_by_[cell] = *reach;
  return "";
}

std::string KernelTarget::reached_by(std::size_t cell) const {
  return reached_by_.contains(cell) ? reached_by_.at(cell) : "";
}

void KernelTarget::enter(Lane& lane) {
  lane_ = &dynamic_cast<KernelLane&>(lane);
  starved_before_ = lane_->servers.starved_workers();
}

Stay KernelTarget::leave_lane() {
  const bool starved = lane_->servers.starved_workers() != starved_before_;
  lane_ = nullptr;
  if (workers_) workers_->move_to(commons_.servers, commons_.inputs);
  return starved ? Stay::starved : Stay::untroubled;
}

std::unique_ptr<PairSource> KernelTarget::pairs(std::size_t cell, bool judges) {
  const Point point = point_of(cell);
  PairPool& pool = *this;
  return std::make_unique<KernelPairs>(pool, point.kernel, point.runtime, point.sizes, judges);
}

std::unique_ptr<PairSource> KernelTarget::aligned_pairs(std::size_t cell, bool judges) {
  if (!plan_.build_aligned_tree) return nullptr;
  if (!aligned_) {
    const auto is_unmoved = [&](Side side) {
      return same_library(plan_.build_tree(side), plan_.build_aligned_tree(side));
    };
    if (std::ranges::all_of(kSides, is_unmoved)) return nullptr;
    auto twin = std::make_unique<KernelTarget>(plan_, commons_);
    twin->plan_.build_tree = plan_.build_aligned_tree;
    twin->build(false);
    twin->load();
    aligned_ = std::move(twin);
  }
  return aligned_->pairs(cell, judges);
}

CallProfile KernelTarget::profile(std::size_t cell, Side side, std::optional<double> known_call_ns,
                                  const std::filesystem::path& trace) {
  const Point point = point_of(cell);
  std::optional<PeakRates>& peaks =
      commons_.peaks[{plan_.settings.device, plan_.cells[cell].dtype}];
  KernelProfile measured = profile_kernel(workers_->side(side), point.inputs_for("profile"),
                                          point.runtime, {peaks, known_call_ns}, trace);
  peaks = measured.peaks;
  for (OpTotals& op : measured.ops) op.bound = likely_bound(op, measured.peaks);
  return {measured.call_ns, measured.peaks.flops_per_second, measured.peaks.bytes_per_second,
          std::move(measured.ops)};
}

void KernelTarget::rest() {
  if (workers_) workers_->rest();
  if (aligned_) aligned_->rest();
}

}  // namespace kg::harness
