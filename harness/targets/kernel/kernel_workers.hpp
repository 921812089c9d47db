#pragma once

#include <map>
#include <memory>

#include "harness/targets/kernel/frameworks.hpp"
#include "harness/workers/runner.hpp"

namespace kg::harness {

/// Whether the config leaves its inputs to the file's get_inputs().
inline bool leaves_inputs_to_file(const Workload& workload) {
  return workload.inputs.empty() && !workload.generator;
}

/// While a kernel is verified, its tuners time nothing, and take their configs in turn.
struct Tuning {
  int turn = 0;
  /// What head's calls have shown: the most configs of any tuner, the last that were taken, and the
  /// sizes that it ran at.
  int most_configs = 0;
  std::string choice;
  std::set<Sizes> met;
};

/// The runners of one kernel. Each starts when it is first needed.
class KernelWorkers {
 public:
  KernelWorkers(Servers& servers, InputRegion& inputs, RunSettings settings,
                PerSide<BuiltTree> sites, const std::vector<Workload>& workloads);
  KernelWorkers(const KernelWorkers&) = delete;
  KernelWorkers& operator=(const KernelWorkers&) = delete;
  ~KernelWorkers() = default;

  [[nodiscard]] const RunSettings& settings() const { return settings_; }
  [[nodiscard]] const PerSide<BuiltTree>& sites() const { return sites_; }

  /// `reference` runs the config's. `probe` and `precise` are the reference or base again, for
  /// inputs moved by a rounding and for float64. `helper` runs base's code for inputs, weights and
  /// comparisons.
  enum class Job {
    base,
    head,
    reference,
    probe,
    precise,
    helper,
    traced_base,
    traced_head,
    follower
  };
  Runner& runner(Job job);
  Runner& side(Side side) { return runner(side == Side::base ? Job::base : Job::head); }
  /// Gives base and head a worker each, both at once where that is safe. Head's fault comes first.
  void start_sides();
  /// Loads both sides, and starts them again if they were written for another framework.
  PerSide<WrittenFor> settle_frameworks();
  /// The sides again, in workers that trace what they run and outline these Python files.
  PerSide<Runner*> tracers(const std::vector<std::string>& changed);
  void drop_tracers();
  /// Head again, in a worker that tells which lines of these files it runs.
  Runner& follower(std::set<std::string> files);
  void drop_follower() { runners_.erase(Job::follower); }
  /// For a runner that is kept elsewhere, with settings that outlive it.
  std::unique_ptr<Spawner> spawner(const RunSettings& settings) {
    return spawner_for(*servers_, *inputs_, settings);
  }
  BuildSanitized build_sanitized;
  /// A side once more, with these variables from before its import.
  std::unique_ptr<Runner> apart(Side side, Device device, const Environment& variables);
  /// If not, head stands in for it.
  [[nodiscard]] bool has_base() const { return sites_.base.side == Side::base; }

  /// The runtime that takes any shape without a compile.
  [[nodiscard]] static Runtime plain_runtime(const Runner& runner);
  /// Whether the sides did not fit in device memory together, so that each call starts cold.
  [[nodiscard]] bool takes_turns() const { return takes_turns_; }

  PerSide<Startup> startups() { return {side(Side::base).startup(), side(Side::head).startup()}; }

  /// The next calls of base and head get fresh workers.
  void retire_pair();
  /// Also drops the workers that theirs were forked from. False if there were none.
  bool retire_parents();
  /// Ends every process.
  void rest();
  /// Ends every process, and takes later ones from these servers.
  void move_to(Servers& servers, InputRegion& inputs);

  Tuning tuning;

 private:
  std::unique_ptr<Runner> new_runner(Job job);
  LoadRequest request_for(Job job);
  void start_together(const PerSide<Runner*>& runners);
  bool make_room_for(Job job, bool desperate);

  Servers* servers_;
  InputRegion* inputs_;
  RunSettings settings_;
  PerSide<BuiltTree> sites_;
  bool own_inputs_;
  bool has_init_;
  bool takes_self_;
  /// Set once the reference has shown that it takes other arrays than base.
  std::optional<Framework> references_framework_;
  bool takes_turns_ = false;
  std::vector<std::string> changed_;
  std::set<std::string> followed_;
  std::map<Job, std::unique_ptr<Runner>> runners_;
};

}  // namespace kg::harness
