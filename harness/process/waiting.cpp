#include "harness/process/waiting.hpp"

#include <poll.h>
#include <unistd.h>

#include <csignal>
#include <utility>

namespace kg::harness {
namespace {

constexpr int kTickMilliseconds = 100;
constexpr unsigned kSecondsToUnwind = 1;

volatile std::sig_atomic_t caught_signal = 0;

/// Whatever is not waiting would run on, and so would a slow teardown. The janitor does the rest.
void give_up_unwinding(int /*signal*/) { _exit(kExitAfterSignal + caught_signal); }

std::function<void()>& current_beat() {
  static std::function<void()> beat;
  return beat;
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int number) {
    if (caught_signal != 0) give_up_unwinding(number);
    caught_signal = number;
    static_cast<void>(signal(SIGALRM, give_up_unwinding));
    alarm(kSecondsToUnwind);
  };
  for (const int number : {SIGINT, SIGTERM, SIGHUP}) {
    struct sigaction inherited{};
    sigaction(number, nullptr, &inherited);
    // As `nohup` and a shell's `&` ask.
    if (inherited.sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
  }
  // A write past `ulimit -f` then fails as on a full disk, with a message.
  static_cast<void>(signal(SIGXFSZ, SIG_IGN));
}

void throw_if_interrupted() {
  if (caught_signal != 0) throw Interrupted{caught_signal};
}

Heartbeat::Heartbeat(std::function<void()> beat)
    : previous_(std::exchange(current_beat(), std::move(beat))) {}

Heartbeat::~Heartbeat() { current_beat() = std::move(previous_); }

bool readable_within_tick(int fd) {
  throw_if_interrupted();
  pollfd watched{fd, POLLIN, 0};
  if (poll(&watched, 1, kTickMilliseconds) > 0) return true;
  throw_if_interrupted();
  if (current_beat()) current_beat()();
  return false;
}

}  // namespace kg::harness
