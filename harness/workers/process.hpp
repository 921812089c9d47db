#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/fault.hpp"
#include "harness/model/kernel_spec.hpp"
#include "harness/process/channel.hpp"
#include "harness/process/command.hpp"

namespace kg::harness {

struct Limits {
  Seconds time{120};
  std::uint64_t memory = UINT64_MAX;
};

/// A process that speaks the worker protocol. It is frozen except while it answers a request: its
/// idle threads then disturb no other, and it cannot see inputs before the gate's clock runs.
class WorkerProcess : public std::enable_shared_from_this<WorkerProcess> {
 public:
  /// Starts a server. It does not wait for it to be ready.
  explicit WorkerProcess(const Command& command);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  ~WorkerProcess();

  /// A copy of this process, whose faults are laid to `side`. It keeps its parent alive.
  std::shared_ptr<WorkerProcess> fork(Side side, const Limits& limits);

  struct Reply {
    std::string text;
    /// From before the process was woken until its answer had come.
    double ns = 0;
  };
  /// Throws Fault if the process dies or passes a limit.
  Reply ask(const std::string& request, const Limits& limits,
            const std::vector<int>& descriptors = {});
  /// As ask(), of a process that both sides may share: a fault is laid to the one that asks.
  Reply ask_for(Side side, const std::string& request, const Limits& limits,
                const std::vector<int>& descriptors = {});

  [[nodiscard]] pid_t pid() const { return pid_; }
  /// As far as is known without asking it.
  [[nodiscard]] bool has_ended() const;
  /// Of a server: how many of its workers ran out of time or were killed, as in a crowd they may
  /// be.
  [[nodiscard]] int starved_workers() const { return *starved_; }
  [[nodiscard]] Fault fault(Fault::Kind kind, const std::string& what) const;
  /// What it has printed since this was last called.
  [[nodiscard]] std::string take_log() const { return log_.take(); }
  /// Begins to end it, so that several can be torn down at once.
  void kill() const;

  /// What importing the project has taken, in this process and those that it was forked from.
  double import_ns = 0;

 private:
  WorkerProcess(std::shared_ptr<WorkerProcess> parent, Side side, Channel channel);
  Reply await(const Limits& limits);
  void signal(int number) const;
  void enforce_memory_limit(const Limits& limits);
  /// Each ends the process. The fault is given again for every later request.
  Fault end_for(Fault::Kind kind, const std::string& what);
  Fault lost();
  /// Its wait status, unless it was reaped before or its parent is gone.
  std::optional<int> reap();

  std::shared_ptr<WorkerProcess> parent_;
  std::shared_ptr<std::atomic<int>> starved_ =
      parent_ ? parent_->starved_ : std::make_shared<std::atomic<int>>();
  /// Both sides may ask a server at once.
  std::recursive_mutex turn_;
  Side side_ = Side::base;
  MemoryFile log_;
  std::optional<Channel> channel_;
  std::optional<Child> child_;
  pid_t pid_ = 0;
  struct Ending {
    Fault::Kind kind;
    std::string what;
  };
  std::optional<Ending> ending_;
};

}  // namespace kg::harness
