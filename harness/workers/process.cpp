#include "harness/workers/process.hpp"

#include <fmt/format.h>

#include <csignal>
#include <thread>

#include "harness/process/keeper.hpp"
#include "harness/process/machine.hpp"
#include "harness/process/waiting.hpp"
#include "harness/workers/protocol.hpp"

namespace kg::harness {
namespace {

/// A process closes its socket a moment before it has exited.
constexpr double kSecondsToExit = 2;

}  // namespace

WorkerProcess::WorkerProcess(const Command& command) {
  auto [ours, theirs] = Channel::open();
  channel_.emplace(std::move(ours));
  const MemoryFile nothing;
  child_.emplace(command, std::vector{nothing.fd(), log_.fd(), log_.fd(), theirs.get()});
  pid_ = child_->pid();
}

WorkerProcess::WorkerProcess(std::shared_ptr<WorkerProcess> parent, Side side, Channel channel)
    : parent_(std::move(parent)), side_(side), channel_(std::move(channel)) {}

WorkerProcess::~WorkerProcess() { reap(); }

std::shared_ptr<WorkerProcess> WorkerProcess::fork(Side side, const Limits& limits) {
  auto [ours, theirs] = Channel::open();
  std::shared_ptr<WorkerProcess> copy(new WorkerProcess(shared_from_this(), side, std::move(ours)));
  const Reply reply =
      ask_for(side, protocol::fork_request(), limits, {theirs.get(), copy->log_.fd()});
  theirs = Descriptor();
  copy->pid_ = protocol::forked_pid(reply.text);
  copy->await(limits);
  copy->import_ns = import_ns;
  return copy;
}

WorkerProcess::Reply WorkerProcess::ask_for(Side side, const std::string& request,
                                            const Limits& limits,
                                            const std::vector<int>& descriptors) {
  const std::scoped_lock lock(turn_);
  side_ = side;
  return ask(request, limits, descriptors);
}

WorkerProcess::Reply WorkerProcess::ask(const std::string& request, const Limits& limits,
                                        const std::vector<int>& descriptors) {
  const std::scoped_lock lock(turn_);
  if (ending_) throw fault(ending_->kind, ending_->what);
  const Stopwatch clock;
  signal(SIGCONT);
  if (!channel_->send(request, descriptors)) throw lost();
  Reply reply = await(limits);
  reply.ns = clock.seconds() * 1e9;
  log_.trim();
  // A leak in quick calls never lets a tick pass.
  enforce_memory_limit(limits);
  return reply;
}

WorkerProcess::Reply WorkerProcess::await(const Limits& limits) {
  const Stopwatch clock;
  std::optional<std::string> text = channel_->receive([&] {
    log_.trim();
    // A child of the kernel's may hold the socket open.
    if (has_exited(pid_)) return true;
    enforce_memory_limit(limits);
    if (clock.seconds() <= limits.time.count()) return false;
    throw end_for(Fault::Kind::timed_out,
                  fmt::format("gave no answer within {:g} s (`call_timeout` limits a call, "
                              "`build_timeout` an import or a compile)",
                              limits.time.count()));
  });
  if (!text) throw lost();
  signal(SIGSTOP);
  return {std::move(*text)};
}

void WorkerProcess::enforce_memory_limit(const Limits& limits) {
  if (limits.memory == UINT64_MAX || process_bytes(pid_, "RssAnon").value_or(0) <= limits.memory) {
    return;
  }
  throw end_for(Fault::Kind::died,
                fmt::format("passed its `memory_limit` of {} MiB", limits.memory >> 20));
}

Fault WorkerProcess::end_for(Fault::Kind kind, const std::string& what) {
  reap();
  ending_ = {kind, what};
  if (kind == Fault::Kind::timed_out || kind == Fault::Kind::killed) ++*starved_;
  return fault(kind, what);
}

Fault WorkerProcess::lost() {
  for (const Stopwatch clock; !has_exited(pid_);) {
    if (clock.seconds() > kSecondsToExit) {
      return end_for(Fault::Kind::died, "broke its connection to the gate");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
  const std::optional<int> status = reap();
  if (!status) return end_for(Fault::Kind::killed, "ended with the process that started it");
  if (was_killed_from_outside(*status))
    return end_for(Fault::Kind::killed, describe_status(*status));
  return end_for(Fault::Kind::died, describe_status(*status) + " without giving a result");
}

Fault WorkerProcess::fault(Fault::Kind kind, const std::string& what) const {
  if (parent_ || kind == Fault::Kind::killed) return {kind, side_, what, log_.tail()};
  return {Fault::Kind::no_worker, side_, "could not start, since its interpreter " + what,
          log_.tail()};
}

// NOLINTNEXTLINE(misc-no-recursion): a worker has at most three ancestors.
bool WorkerProcess::has_ended() const {
  return ending_ || (parent_ ? parent_->has_ended() : child_->has_ended());
}

void WorkerProcess::signal(int number) const {
  // Once it has been reaped, its number may be another's.
  if (pid_ > 0 && !has_ended()) ::kill(-pid_, number);
}

void WorkerProcess::kill() const { signal(SIGKILL); }

std::optional<int> WorkerProcess::reap() {
  if (ending_) return std::nullopt;
  kill();
  ending_ = {Fault::Kind::died, "ended"};
  if (child_) return child_->finish();
  if (pid_ <= 0) return std::nullopt;
  // Before, since the gate may be killed once the parent has reaped it; after, since it may have
  // been making them.
  keeper::remove_litter_of(pid_);
  try {
    const Reply reply = parent_->ask(protocol::reap_request(pid_), {});
    keeper::remove_litter_of(pid_);
    return protocol::reaped_status(reply.text);
  } catch (...) {
    return std::nullopt;
  }
}

}  // namespace kg::harness
