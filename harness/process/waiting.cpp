#include "harness/process/waiting.hpp"

#include <poll.h>

#include <csignal>
#include <utility>

namespace kg::harness {
namespace {

constexpr int kTickMilliseconds = 100;

volatile std::sig_atomic_t caught_signal = 0;

std::function<void()>& current_beat() {
  static std::function<void()> beat;
  return beat;
}

}  // namespace

void catch_interrupts() {
  struct sigaction action{};
  action.sa_handler = [](int signal) { caught_signal = signal; };
  // A second signal ends the program at once, and leaves the rest to the janitor.
  action.sa_flags = static_cast<int>(SA_RESETHAND);
  for (const int signal : {SIGINT, SIGTERM, SIGHUP}) sigaction(signal, &action, nullptr);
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
