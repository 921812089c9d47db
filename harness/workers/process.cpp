#include "harness/workers/process.hpp"

#include <fmt/format.h>

#include <csignal>

#include "harness/process/janitor.hpp"
#include "harness/process/machine.hpp"
#include "harness/process/waiting.hpp"
#include "harness/workers/protocol.hpp"

namespace kg::harness {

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
  const Reply reply = ask(protocol::fork_request(), limits, {theirs.get(), copy->log_.fd()});
  theirs = Descriptor();
  copy->pid_ = protocol::forked_pid(reply.text);
  janitor::watch(copy->pid_);
  copy->await(limits);
  return copy;
}

WorkerProcess::Reply WorkerProcess::ask(const std::string& request, const Limits& limits,
                                        const std::vector<int>& descriptors) {
  if (ending_) throw fault(Fault::Kind::died, *ending_);
  const Stopwatch clock;
  signal(SIGCONT);
  if (!channel_->send(request, descriptors)) throw fault(Fault::Kind::died, reap());
  Reply reply = await(limits);
  reply.ns = clock.seconds() * 1e9;
  log_.trim();
  return reply;
}

WorkerProcess::Reply WorkerProcess::await(const Limits& limits) {
  const Stopwatch clock;
  bool too_long = false;
  bool too_large = false;
  std::optional<std::string> text = channel_->receive([&] {
    log_.trim();
    too_long = clock.seconds() > limits.time.count();
    too_large = process_bytes(pid_, "RssAnon").value_or(0) > limits.memory;
    return too_long || too_large;
  });
  if (text) {
    signal(SIGSTOP);
    return {std::move(*text)};
  }
  const std::string ending = reap();
  if (too_long) {
    throw fault(Fault::Kind::timed_out,
                fmt::format("gave no answer within {:g} s (`call_timeout` limits a call, "
                            "`build_timeout` an import or a compile)",
                            limits.time.count()));
  }
  throw fault(Fault::Kind::died,
              too_large ? fmt::format("passed its `memory_limit` of {} MiB", limits.memory >> 20)
                        : ending + " without giving a result");
}

Fault WorkerProcess::fault(Fault::Kind kind, const std::string& what) const {
  if (parent_) return {kind, side_, what, log_.tail()};
  return {Fault::Kind::no_worker, side_, "could not start, since its interpreter " + what,
          log_.tail()};
}

void WorkerProcess::signal(int number) const {
  if (pid_ > 0 && !ending_) ::kill(-pid_, number);
}

void WorkerProcess::kill() const { signal(SIGKILL); }

std::string WorkerProcess::reap() {
  if (ending_) return *ending_;
  kill();
  ending_ = "ended";
  if (child_) {
    ending_ = describe_status(child_->finish());
  } else if (pid_ > 0) {
    try {
      const Reply reply = parent_->ask(protocol::reap_request(pid_), {});
      ending_ = describe_status(protocol::reaped_status(reply.text));
    } catch (...) {
      ending_ = "ended with its parent";
    }
    janitor::forget(pid_);
  }
  return *ending_;
}

}  // namespace kg::harness
