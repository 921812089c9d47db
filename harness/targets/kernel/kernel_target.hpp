#pragma once

#include <map>

#include "harness/targets/kernel/change.hpp"
#include "harness/targets/kernel/kernel_case.hpp"
#include "harness/targets/kernel/kernel_workers.hpp"
#include "harness/targets/target.hpp"

namespace kg::harness {

struct KernelCell {
  TargetCell outline;
  /// Its place among the kernel's workloads.
  std::size_t workload = 0;
  Runtime runtime = Runtime::pytorch_eager;
  DType dtype = DType::float32;
  /// Whether its batch is the first of its workload's, in any shard.
  bool has_first_batch = true;
};

struct KernelPlan {
  std::string name;
  RunSettings settings;
  std::vector<Workload> workloads;
  std::vector<KernelCell> cells;
  std::uint64_t seed = 0;
  /// The checks whose failure does not end the verifying.
  std::set<Check> accepted;
  /// Builds one side's tree. Throws Fault.
  std::function<BuiltTree(Side)> build_tree;
  /// For a native kernel: builds another tree of that side, with its functions and loops aligned.
  std::function<BuiltTree(Side)> build_aligned_tree;
  /// Gives null where the sides' differences are not known.
  std::function<TreeChange*()> change;
  /// Whether to find by tracing what the change reaches, or only by the files that are loaded.
  bool traces = false;
};

/// What the kernels of one run share.
struct KernelCommons {
  Servers& servers;
  InputRegion inputs;
  /// Measured once for each device and dtype.
  std::map<std::pair<Device, DType>, std::optional<PeakRates>> peaks;
};

struct KernelLane final : Lane {
  explicit KernelLane(const Servers& like) : servers(like.for_a_crowd()) {}

  Servers servers;
  InputRegion inputs;
};

/// A function or module that the gate calls itself, with inputs of its own making.
class KernelTarget final : public Target, private PairPool {
 public:
  KernelTarget(KernelPlan plan, KernelCommons& commons)
      : plan_(std::move(plan)), commons_(commons) {}

  [[nodiscard]] std::vector<Check> checks() const override;
  [[nodiscard]] std::vector<TargetCell> cells() const override;
  void build(bool head_alone) override;
  std::vector<std::string> load() override;
  void try_base() override;
  [[nodiscard]] std::vector<CellName> groups() const override;
  void study(std::size_t group) override { case_of(groups_.at(group)); }
  Verification verify(std::size_t group, const OnCheck& on_check) override;
  std::optional<Provenance> provenance(Side side) override;
  Compilation compile(std::size_t cell, Side side) override;
  Verification verify_compiled(std::size_t cell, const OnCheck& on_check) override;
  std::optional<MemoryUse> memory(std::size_t cell, Side side, int attempt) override;
  std::string unchanged(std::size_t cell) override;
  [[nodiscard]] std::string reached_by(std::size_t cell) const override;
  std::unique_ptr<PairSource> pairs(std::size_t cell, bool judges) override;
  std::unique_ptr<PairSource> aligned_pairs(std::size_t cell, bool judges) override;
  CallProfile profile(std::size_t cell, Side side, std::optional<double> known_call_ns,
                      const std::filesystem::path& trace) override;
  void rest() override;
  [[nodiscard]] bool fits_a_lane() const override { return plan_.settings.device == Device::cpu; }
  void enter(Lane& lane) override;
  Stay leave_lane() override;

 private:
  /// The cells of one workload in one dtype.
  struct Group {
    KernelCell first;
    std::set<std::optional<std::int64_t>> batches;
    std::unique_ptr<KernelCase> studied;
  };
  /// One cell, ready to be called.
  struct Point {
    KernelCase& kernel;
    Runtime runtime;
    Sizes sizes;

    /// Ordinary inputs, others with each call.
    [[nodiscard]] std::function<Inputs()> inputs_for(std::string_view purpose) const;
  };

  /// A CUDA context takes a second to make.
  [[nodiscard]] bool pairs_are_cheap() const override {
    return plan_.settings.device == Device::cpu;
  }
  void new_pair() override { workers_->retire_pair(); }
  bool new_parents() override { return workers_->retire_parents(); }
  void new_generation() override { commons_.servers.renew(); }

  Servers& servers() { return lane_ != nullptr ? lane_->servers : commons_.servers; }
  InputRegion& inputs() { return lane_ != nullptr ? lane_->inputs : commons_.inputs; }
  bool drop_batches();
  Group& group_of(const KernelCell& cell);
  KernelCase& case_of(Group& group);
  Point point_of(std::size_t cell);

  KernelPlan plan_;
  KernelCommons& commons_;
  KernelLane* lane_ = nullptr;
  int starved_before_ = 0;
  std::map<std::size_t, std::string> reached_by_;
  std::optional<KernelWorkers> workers_;
  Runtime plain_runtime_ = Runtime::pytorch_eager;
  std::vector<Group> groups_;
  std::unique_ptr<KernelTarget> aligned_;
};

}  // namespace kg::harness
