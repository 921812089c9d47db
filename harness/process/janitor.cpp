#include "harness/process/janitor.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <set>
#include <string>

#include "harness/process/keeper.hpp"
#include "harness/process/packets.hpp"
#include "harness/process/scratch.hpp"

namespace kg::harness::janitor {
namespace {

/// A packet's first byte. A folder's absolute path follows the first two.
constexpr char kWatch = '+';
constexpr char kForget = '-';
constexpr char kStartKeeper = '!';

/// The copy never returns to its parent's code, not even by an exception.
template <typename Work>
pid_t fork_to(Work work) {
  const pid_t pid = fork();
  if (pid != 0) return pid;
  try {
    work();
  } catch (...) {
    _exit(1);
  }
  _exit(0);
}

void serve(int socket) {
  // A runner that cancels a job may signal every process of it.
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  static_cast<void>(signal(SIGCHLD, SIG_IGN));
  dup2(socket, 0);
  closefrom(1);
  setsid();
  prctl(PR_SET_NAME, "kg-janitor");
  const int ready = 0;
  send(0, &ready, sizeof ready, MSG_NOSIGNAL);

  std::set<std::string> watched;
  std::array<char, PATH_MAX + 1> packet{};
  for (;;) {
    std::vector<Descriptor> descriptors;
    const ssize_t size = receive_packet(0, packet, &descriptors);
    if (size <= 0) break;
    const std::string folder(packet.data() + 1, static_cast<std::size_t>(size) - 1);
    if (packet[0] == kWatch) watched.insert(folder);
    if (packet[0] == kForget) watched.erase(folder);
    if (packet[0] != kStartKeeper) continue;
    fork_to([&] {
      close(0);
      keeper::serve(std::move(descriptors));
    });
  }
  // With SIGCHLD ignored, this returns when the last keeper has gone.
  wait(nullptr);
  for (const std::string& folder : watched) remove_tree(folder);
}

class Janitor {
 public:
  Janitor() {
    auto [ours, theirs] = socket_pair(SOCK_SEQPACKET);
    socket_ = std::move(ours);
    pid_ = fork_to([socket = theirs.get()] { serve(socket); });
    if (pid_ < 0) throw_errno("fork");
    theirs = Descriptor();
    // Until then, a signal to the gate's group would end it too.
    keeper::hear(socket_.get());
  }
  Janitor(const Janitor&) = delete;
  Janitor& operator=(const Janitor&) = delete;
  ~Janitor() {
    shutdown(socket_.get(), SHUT_WR);
    waitpid(pid_, nullptr, 0);
  }

  void tell(std::string packet, const std::vector<int>& descriptors = {}) const {
    while (send_packet(socket_.get(), packet, descriptors) < 0 && errno == EINTR) {
    }
  }

 private:
  Descriptor socket_;
  pid_t pid_ = -1;
};

const Janitor& the_janitor() {
  static const Janitor janitor;
  return janitor;
}

}  // namespace

void start_keeper(const std::vector<int>& descriptors) {
  the_janitor().tell({kStartKeeper}, descriptors);
}
void watch(const std::filesystem::path& folder) { the_janitor().tell(kWatch + folder.string()); }
void forget(const std::filesystem::path& folder) { the_janitor().tell(kForget + folder.string()); }

}  // namespace kg::harness::janitor
