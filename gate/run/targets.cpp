#include "gate/run/targets.hpp"

#include <sys/resource.h>

#include <algorithm>
#include <deque>
#include <mutex>

#include "gate/build/tools.hpp"
#include "gate/build/workspace.hpp"
#include "gate/run/accepts.hpp"
#include "harness/process/machine.hpp"
#include "harness/targets/kernel/kernel_target.hpp"
#include "harness/targets/suite/suite_target.hpp"

namespace kg::run {
namespace {

harness::KernelCell kernel_cell(const config::Kernel& spec, const PlannedCell& cell) {
  const config::Case& its_case = spec.cases[cell.case_index];
  return {.outline = {.name = cell_name(spec, cell),
                      .untimed_because = its_case.timed ? "" : "the config says `timed: false`",
                      .compiled = is_compiled(cell.runtime),
                      .has_profile = cell.runtime != harness::Runtime::libtorch},
          .workload = cell.case_index,
          .runtime = cell.runtime,
          .dtype = cell.dtype,
          .has_first_batch = !cell.batch || *cell.batch == its_case.batch_sizes.front()};
}

const harness::Location& location_of(const PlannedKernel& kernel, harness::Side side) {
  return side == harness::Side::base ? kernel.spec.location : kernel.head_location;
}

/// A kernel with no build command of its own may use what the last one before it built.
std::size_t tree_before(const PlannedKernel& kernel, const Plan& plan, harness::Side side,
                        build::Workspace& workspace) {
  std::size_t tree = 0;
  for (const PlannedKernel& earlier : plan.kernels) {
    if (&earlier == &kernel) break;
    const harness::Location& location = location_of(earlier, side);
    if (earlier.runs_here && !location.build.empty()) {
      tree = workspace.tree_of_build(side, location, earlier.spec.settings);
    }
  }
  return tree;
}

/// Each lane has its own torch, and its own kernel's tensors and descriptors.
std::size_t most_lanes() {
  constexpr std::uint64_t kBytesForALane = std::uint64_t{3} << 30;
  constexpr std::uint64_t kDescriptorsForALane = 64;
  constexpr std::uint64_t kMostLanes = 16;
  rlimit space{};
  rlimit descriptors{};
  getrlimit(RLIMIT_AS, &space);
  getrlimit(RLIMIT_NOFILE, &descriptors);
  // One kernel's shared memory is sized to fill such a limit.
  if (space.rlim_cur != RLIM_INFINITY) return 1;
  return std::min<std::uint64_t>({static_cast<std::uint64_t>(harness::usable_cores()),
                                  harness::usable_memory() / kBytesForALane,
                                  descriptors.rlim_cur / kDescriptorsForALane, kMostLanes});
}

harness::BuiltTree build_suite(const Request& request, const PlannedKernel& suite,
                               harness::Side side, bool aligned, build::Workspace& workspace) {
  const bool is_base = side == harness::Side::base;
  harness::BuiltTree site = workspace.build(
      side, location_of(suite, side),
      aligned ? build::with_aligned_code(suite.spec.settings) : suite.spec.settings);
  if (!(is_base ? request.base_python : request.head_python).empty() ||
      !harness::variable("KERNELGATE_PYTHON").empty()) {
    site.location.python = site.python;
  }
  return site;
}

}  // namespace

struct Targets::Shared {
  Shared(const Request& request, const Plan& plan, Progress& progress)
      : request(request),
        whole_plan(plan),
        progress(progress),
        accepts(request.accepts),
        workspace(request, progress) {}

  build::Workspace& aligned_workspace() {
    return aligned ? *aligned : aligned.emplace(request, progress);
  }

  harness::SuitePlan suite_plan(const PlannedKernel& suite, std::uint64_t seed);
  harness::TreeChange* known_change();

  const Request& request;
  const Plan& whole_plan;
  Progress& progress;
  Accepts accepts;
  build::Workspace workspace;
  /// Both sides once more, for the cells that may be slower only by where their code landed.
  std::optional<build::Workspace> aligned;
  harness::KernelCommons commons{workspace.servers()};
  /// Each holds one side with the other's benchmarks.
  std::deque<build::Workspace> copies;
  /// Lanes take turns at the workspace.
  std::mutex mutex;
  std::optional<harness::TreeChange> change;
  bool has_several_kernels = false;
};

harness::TreeChange* Targets::Shared::known_change() {
  if (request.base.kind != Source::Kind::commit) return nullptr;
  const std::scoped_lock lock(mutex);
  if (!change) {
    std::vector<std::string> files = workspace.changed_files();
    // Base's config is obeyed, and all that head's can move is in the kernel's location.
    const std::filesystem::path own = request.config.value_or(config::kFileName);
    std::erase_if(files, [&](const std::filesystem::path& file) {
      return file.filename() == own.filename();
    });
    change.emplace(std::move(files));
  }
  return &*change;
}

harness::SuitePlan Targets::Shared::suite_plan(const PlannedKernel& suite, std::uint64_t seed) {
  harness::SuitePlan plan{.spec = suite.spec.suite.value().spec,
                          .settings = suite.spec.settings,
                          .seed = seed,
                          .verifies = request.verify,
                          .offline = request.offline,
                          .library = workspace.servers().library()};
  plan.changed_files = [this] { return workspace.changed_files(); };
  plan.build_tree = [this, &suite](harness::Side side, bool is_aligned) {
    return build_suite(request, suite, side, is_aligned,
                       is_aligned ? aligned_workspace() : workspace);
  };
  plan.build_copy = [this, &suite](harness::Side side, bool is_aligned,
                                   const harness::SuitePlan::Alter& alter) {
    build::Workspace& copy = copies.emplace_back(request, progress);
    copy.need(suite.spec.paths);
    alter(copy.tree(side));
    harness::BuiltTree site = build_suite(request, suite, side, is_aligned, copy);
    for (const harness::Side each : harness::kSides)
      site.foreign.push_back(workspace.tree(each).parent_path());
    return site;
  };
  return plan;
}

Targets::Targets(const Request& request, const Plan& plan, Progress& progress)
    : shared_(std::make_unique<Shared>(request, plan, progress)) {
  harness::quieten_judge();
  for (const PlannedKernel& kernel : plan.kernels) {
    if (!kernel.runs_here) continue;
    shared_->workspace.need(kernel.spec.paths);
    shared_->workspace.need(own_patterns_of(kernel.spec.location));
    shared_->workspace.need(own_patterns_of(kernel.head_location));
  }
  shared_->has_several_kernels =
      std::ranges::count(plan.kernels, true, &PlannedKernel::runs_here) > 1;
  const auto first =
      std::ranges::find_if(plan.kernels, [](const auto& kernel) { return !kernel.cells.empty(); });
  if (first != plan.kernels.end()) {
    shared_->workspace.start_early(first->head_location, first->spec.settings);
  }
}

Targets::~Targets() = default;

std::vector<std::string> Targets::pointers(bool changed_only) const {
  const git::Pointers& in_base = shared_->workspace.pointers(harness::Side::base);
  std::vector<std::string> files;
  for (const auto& [file, id] : shared_->workspace.pointers(harness::Side::head)) {
    if (!changed_only || !in_base.contains(file) || in_base.at(file) != id) files.push_back(file);
  }
  return files;
}

Workshop Targets::workshop(std::uint64_t seed) {
  return {[this, seed](const PlannedKernel& kernel) { return make(kernel, seed); },
          [this](const std::function<void(harness::Lane&)>& use) {
            harness::KernelLane lane(shared_->workspace.servers());
            use(lane);
          },
          most_lanes()};
}

std::unique_ptr<harness::Target> Targets::make(const PlannedKernel& kernel, std::uint64_t seed) {
  const config::Kernel& spec = kernel.spec;
  if (spec.suite) return std::make_unique<harness::SuiteTarget>(shared_->suite_plan(kernel, seed));
  harness::KernelPlan plan{.name = spec.name, .settings = spec.settings, .seed = seed};
  for (const config::Case& each : spec.cases) plan.workloads.push_back(each.workload);
  for (const PlannedCell& cell : kernel.cells) plan.cells.push_back(kernel_cell(spec, cell));
  for (const std::string_view check : harness::kCheckNames) {
    if (shared_->accepts.covers(spec.name, std::string(check)))
      plan.accepted.insert(harness::check_named(check).value());
  }
  plan.change = [this] { return shared_->known_change(); };
  // Without the key, all that comes of it is advice, which one kernel's author has little use for.
  plan.traces = spec.skip_unchanged || shared_->has_several_kernels;
  plan.build_tree = [this, &kernel](harness::Side side) {
    const std::scoped_lock lock(shared_->mutex);
    return shared_->workspace.build(
        side, location_of(kernel, side), kernel.spec.settings,
        tree_before(kernel, shared_->whole_plan, side, shared_->workspace));
  };
  if (!spec.location.library.empty() && !kernel.head_location.library.empty()) {
    plan.build_aligned_tree = [this, &kernel](harness::Side side) {
      return shared_->aligned_workspace().build(side, location_of(kernel, side),
                                                build::with_aligned_code(kernel.spec.settings));
    };
  }
  return std::make_unique<harness::KernelTarget>(std::move(plan), shared_->commons);
}

}  // namespace kg::run
