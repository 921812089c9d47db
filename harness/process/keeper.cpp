#include "harness/process/keeper.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <set>

#include "harness/process/janitor.hpp"
#include "harness/process/launch.hpp"
#include "harness/process/machine.hpp"
#include "harness/process/packets.hpp"
#include "harness/process/waiting.hpp"

namespace kg::harness::keeper {
namespace {

/// Between SIGTERM and SIGKILL. In this time git removes its locks, and make its half-written
/// files.
constexpr double kGraceSeconds = 1;
/// What lives this long is another user's, as after `sudo`, and cannot be killed.
constexpr double kGiveUpSeconds = 5;
constexpr int kLookAgainMilliseconds = 20;
constexpr int kWeighAgainMilliseconds = 50;

Descriptor child_signals() {
  static_cast<void>(signal(SIGCHLD, SIG_DFL));
  sigset_t signals;
  sigemptyset(&signals);
  sigaddset(&signals, SIGCHLD);
  return {signalfd(-1, &signals, SFD_CLOEXEC | SFD_NONBLOCK), "signalfd"};
}

class Keeper {
 public:
  explicit Keeper(Descriptor gate) : gate_(std::move(gate)) {}

  void start(std::vector<Descriptor> given) {
    const Command command = unpacked(MemoryFile(std::move(given.front())).read());
    std::vector<int> descriptors;
    for (std::size_t at = 1; at < given.size(); ++at) descriptors.push_back(given[at].get());
    memory_limit_ = command.memory_limit;
    command_ = launch(command, descriptors);
    tell(command_);
  }

  void wait_for_an_end() {
    for (bool signalled = false; reap() && (!status_ || (signalled && kill(-command_, 0) == 0));) {
      if (end_if_too_large()) return;
      if (!sleep(gate_.get(), memory_limit_ ? kWeighAgainMilliseconds : -1)) continue;
      const std::optional<int> number = hear(gate_.get());
      if (!number || status_ || command_ < 0) return;
      kill(-command_, *number);
      signalled = true;
    }
  }

  void end_all() {
    std::set<pid_t> warned;
    for (const Stopwatch clock; reap() && !(status_ && clock.seconds() > kGiveUpSeconds);) {
      for (const pid_t child : children_of(getpid())) {
        const pid_t group = getpgid(child);
        // The keeper's own group holds only a command that could not start.
        const pid_t target = group > 1 && group != getpgrp() ? -group : child;
        if (clock.seconds() > kGraceSeconds) {
          kill(target, SIGKILL);
        } else if (warned.insert(target).second) {
          kill(target, SIGTERM);
          kill(target, SIGCONT);
        }
      }
      sleep(-1, kLookAgainMilliseconds);
    }
    if (status_) tell(*status_);
  }

 private:
  void tell(int number) const { send(gate_.get(), &number, sizeof number, MSG_NOSIGNAL); }

  bool end_if_too_large() {
    if (!memory_limit_ || status_) return false;
    for (const pid_t process : descendants_of(getpid())) {
      if (process_bytes(process, "RssAnon").value_or(0) <= *memory_limit_) continue;
      kill(process, SIGKILL);
      status_ = kPassedMemoryLimit;
    }
    return status_.has_value();
  }

  /// Whether any child is left.
  bool reap() {
    for (;;) {
      int status = 0;
      const pid_t pid = waitpid(-1, &status, WNOHANG);
      if (pid <= 0) return pid == 0;
      remove_litter_of(pid);
      if (pid == command_ && !status_) status_ = status;
    }
  }

  /// Until a child changes, `socket` can be read, or the time is over. True in the second case.
  bool sleep(int socket, int milliseconds) {
    std::array watched{pollfd{socket, POLLIN, 0}, pollfd{signals_.get(), POLLIN, 0}};
    poll(watched.data(), watched.size(), milliseconds);
    signalfd_siginfo taken{};
    [[maybe_unused]] const ssize_t size = read(signals_.get(), &taken, sizeof taken);
    return watched[0].revents != 0;
  }

  Descriptor gate_;
  Descriptor signals_ = child_signals();
  pid_t command_ = -1;
  std::optional<std::uint64_t> memory_limit_;
  std::optional<int> status_;
};

}  // namespace

void serve(std::vector<Descriptor> descriptors) {
  prctl(PR_SET_NAME, "kg-keeper");
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  Keeper keeper(std::move(descriptors.at(0)));
  descriptors.erase(descriptors.begin());
  keeper.start(std::move(descriptors));
  keeper.wait_for_an_end();
  keeper.end_all();
}

std::pair<Descriptor, pid_t> start(const Command& command, const std::vector<int>& descriptors) {
  auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
  const MemoryFile order(packed(command));
  std::vector<int> all{theirs.get(), order.fd()};
  all.insert(all.end(), descriptors.begin(), descriptors.end());
  janitor::start_keeper(all);
  theirs = Descriptor();
  const pid_t pid = hear(ours.get()).value_or(-EAGAIN);
  if (pid < 0) {
    throw std::system_error(-pid, std::generic_category(), "cannot run " + command.arguments[0]);
  }
  return {std::move(ours), pid};
}

std::optional<int> hear(int socket) {
  int number = 0;
  for (;;) {
    const ssize_t size = recv(socket, &number, sizeof number, 0);
    if (size > 0) return number;
    // A peer that left a signal unread resets the socket once, ahead of what it had sent.
    if (size == 0 || (errno != EINTR && errno != ECONNRESET)) return std::nullopt;
  }
}

void remove_litter_of(pid_t pid) {
  unlink(fmt::format("/dev/shm/__KMP_REGISTERED_LIB_{}_{}", pid, getuid()).c_str());
}

}  // namespace kg::harness::keeper
