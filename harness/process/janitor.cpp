#include "harness/process/janitor.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <csignal>
#include <set>
#include <string>

#include "harness/process/descriptor.hpp"
#include "harness/process/scratch.hpp"

namespace kg::harness::janitor {
namespace {

/// Each packet is `+` or `-`, then a group's number or an absolute path.
[[noreturn]] void serve(int socket) {
  dup2(socket, 0);
  closefrom(1);
  setsid();
  prctl(PR_SET_NAME, "kg-janitor");
  std::set<std::string> watched;
  std::array<char, PATH_MAX + 1> packet{};
  for (;;) {
    const ssize_t size = recv(0, packet.data(), packet.size(), 0);
    if (size < 0 && errno == EINTR) continue;
    if (size <= 0) break;
    const std::string item(packet.data() + 1, static_cast<std::size_t>(size) - 1);
    if (packet[0] == '+') {
      watched.insert(item);
    } else {
      watched.erase(item);
    }
  }
  for (const std::string& item : watched) {
    if (item[0] != '/') kill(-std::stoi(item), SIGKILL);
  }
  // A process that is being killed may still finish one write.
  if (!watched.empty()) usleep(100'000);
  for (const std::string& item : watched) {
    if (item[0] == '/') remove_tree(item);
  }
  _exit(0);
}

Descriptor start() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw_errno("socketpair");
  }
  Descriptor ours(ends[0], "socketpair");
  const Descriptor theirs(ends[1], "socketpair");
  const pid_t pid = fork();
  if (pid < 0) throw_errno("fork");
  if (pid == 0) serve(theirs.get());
  return ours;
}

void tell(const std::string& packet) {
  static const Descriptor socket = start();
  while (send(socket.get(), packet.data(), packet.size(), MSG_NOSIGNAL) < 0 && errno == EINTR) {
  }
}

}  // namespace

void watch(pid_t group) { tell("+" + std::to_string(group)); }
void forget(pid_t group) { tell("-" + std::to_string(group)); }
void watch(const std::filesystem::path& folder) { tell("+" + folder.string()); }
void forget(const std::filesystem::path& folder) { tell("-" + folder.string()); }

}  // namespace kg::harness::janitor
