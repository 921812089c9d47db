#include "harness/process/foreground.hpp"

#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>

#include "harness/process/keeper.hpp"
#include "harness/process/waiting.hpp"

namespace kg::harness {
namespace {

volatile std::sig_atomic_t foreground_keeper = -1;
volatile std::sig_atomic_t ending_signal = 0;

void hand_on(int number) {
  const int before = errno;
  if (number != SIGINT) ending_signal = number;
  send(foreground_keeper, &number, sizeof number, MSG_NOSIGNAL | MSG_DONTWAIT);
  errno = before;
}

}  // namespace

int run_in_foreground(const Command& command) {
  const Descriptor socket =
      keeper::start(command, {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}).first;
  foreground_keeper = socket.get();
  std::map<int, struct sigaction> usual;
  struct sigaction action{};
  action.sa_handler = hand_on;
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    sigaction(number, nullptr, &usual[number]);
    if (usual[number].sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
  }
  // A keeper that was killed has taken its child along.
  const int status = keeper::hear(socket.get()).value_or(W_EXITCODE(0, SIGKILL));
  for (const auto& [number, before] : usual) sigaction(number, &before, nullptr);
  if (ending_signal != 0) throw Interrupted{ending_signal};
  return status;
}

}  // namespace kg::harness
