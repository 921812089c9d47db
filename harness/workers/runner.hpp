#pragma once

#include <functional>
#include <set>

#include "harness/workers/servers.hpp"
#include "harness/workers/worker.hpp"

namespace kg::harness {

/// Below this, doing it again in each timed worker is worth more than the time: they share less
/// luck.
inline constexpr double kSlowStartSeconds = 0.25;

/// Keeps one side's kernel ready to call, and starts a new worker whenever the old one has
/// faulted, was retired, or holds other weights. Where an import or a compile is slow, one worker
/// does it and later ones are forked from that.
class Runner {
 public:
  Runner(Servers& servers, InputRegion& inputs, const RunSettings& settings, LoadRequest request);

  [[nodiscard]] const BuiltTree& site() const { return request_.site; }
  const Loaded& loaded();
  /// The current worker, with the kernel's file loaded.
  Worker& worker();

  /// Whether its next call has to load the kernel first.
  [[nodiscard]] bool starts_afresh() const { return !current_ && !warm_parent_; }

  /// Gives `use(worker())`, and retires the worker if that faults.
  template <typename Use>
  auto with_worker(Use use) {
    try {
      return use(worker());
    } catch (const Fault&) {
      retire();
      throw;
    }
  }

  /// Has the current worker construct the kernel for these inputs, unless it has.
  void bind(const Inputs& inputs, Runtime runtime);
  /// The calls must share their setup.
  Block run(std::span<const Inputs> calls, Runtime runtime, const CallOptions& options = {});
  Outcome call(const Inputs& inputs, Runtime runtime, const CallOptions& options = {});

  /// Calls a new worker once. If that was slow, as a compile is, later workers for these inputs
  /// are forks of it. If not, gives that call's nanoseconds.
  std::optional<double> prepare(const Inputs& inputs, Runtime runtime);
  /// Makes the current worker, warm as it is, the parent of later ones, if its forks can run.
  bool fork_from_current(const Inputs& inputs, Runtime runtime);

  /// Of the current worker. Throws Fault if it has loaded the project from elsewhere.
  Status inspect();
  /// The tree's files that inspect() has seen loaded.
  [[nodiscard]] const std::set<std::string>& files() const { return files_; }

  /// Starts the current worker's end, without waiting for it.
  void kill();
  /// The next call gets a new worker.
  void retire();
  /// The next call meets a new kernel. On a GPU it keeps its worker, and its context, if it can.
  void restart();
  [[nodiscard]] bool has_worker() const { return current_.has_value(); }
  /// Also drops the warm parent, whose forks all share its luck. False if there was none.
  bool retire_parent();
  /// Also drops the workers that were kept as parents, and frees the shared memory.
  void reset();

  /// Called before a new worker takes device memory; gives whether it freed any.
  std::function<bool(bool desperate)> make_room;
  /// If not, its workers may share even a quick import.
  bool is_timed = false;

 private:
  [[nodiscard]] bool can_fork() const { return settings_.device == Device::cpu; }
  Worker start_worker();

  Worker unloaded_worker();

  Servers& servers_;
  InputRegion& inputs_;
  const RunSettings& settings_;
  LoadRequest request_;
  SharedMemory results_;
  std::optional<Loaded> loaded_;
  std::set<std::string> files_;
  /// The modules' files and the libraries whose origins are known to be right.
  std::set<std::string> vetted_;

  std::optional<Worker> imported_parent_;
  std::optional<Worker> warm_parent_;
  std::string warm_binding_;
  std::optional<Worker> current_;
  std::string binding_;
  /// The sizes that the bound kernel has run at.
  std::set<Sizes> met_;
  bool reloads_ = true;
};

}  // namespace kg::harness
