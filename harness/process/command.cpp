#include "harness/process/command.hpp"

#include <fmt/format.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <tuple>

#include "harness/process/keeper.hpp"
#include "harness/process/waiting.hpp"

namespace kg::harness {

Child::Child(const Command& command, const std::vector<int>& descriptors) {
  std::tie(keeper_, pid_) = keeper::start(command, descriptors);
}

Child::~Child() { finish(); }

bool Child::has_ended() const {
  pollfd watched{keeper_.get(), POLLIN, 0};
  return status_ || poll(&watched, 1, 0) > 0;
}

bool Child::ends_within_tick() const { return status_ || readable_within_tick(keeper_.get()); }

int Child::finish() {
  if (!status_) {
    shutdown(keeper_.get(), SHUT_WR);
    // A keeper that was killed has taken its child along.
    status_ = keeper::hear(keeper_.get()).value_or(W_EXITCODE(0, SIGKILL));
  }
  return *status_;
}

bool was_killed_from_outside(int wait_status) {
  constexpr std::array kSent{SIGKILL, SIGTERM, SIGINT, SIGHUP, SIGQUIT};
  return WIFSIGNALED(wait_status) && std::ranges::count(kSent, WTERMSIG(wait_status)) > 0;
}

std::string describe_status(int wait_status) {
  if (wait_status == kPassedMemoryLimit) return "passed its `memory_limit`";
  if (!WIFSIGNALED(wait_status)) {
    return fmt::format("exited with status {}", WEXITSTATUS(wait_status));
  }
  const char* name = sigabbrev_np(WTERMSIG(wait_status));
  return name != nullptr ? fmt::format("was killed by SIG{}", name)
                         : fmt::format("was killed by signal {}", WTERMSIG(wait_status));
}

Completed run(const Command& command, const RunOptions& options) {
  const MemoryFile input(options.input);
  const MemoryFile output;
  const MemoryFile errors;
  Child child(command, {input.fd(), options.as_log ? errors.fd() : output.fd(), errors.fd()});
  const Stopwatch clock;
  bool timed_out = false;
  while (!timed_out && !child.ends_within_tick()) {
    errors.trim();
    timed_out = clock.seconds() > options.timeout_seconds;
  }
  const int status = child.finish();
  return {.code = WIFEXITED(status) && !timed_out ? WEXITSTATUS(status) : -1,
          .ending = timed_out ? fmt::format("ran past its limit of {:g} s", options.timeout_seconds)
                              : describe_status(status),
          .output = output.read(),
          .errors = options.as_log ? errors.tail() : errors.read(),
          .killed = !timed_out && was_killed_from_outside(status)};
}

}  // namespace kg::harness
