#pragma once

#include <chrono>
#include <functional>

namespace kg::harness {

/// Thrown out of a wait after Ctrl-C or SIGTERM. Not a std::exception, so that no handler
/// mistakes it for a kernel's fault on the way to main().
struct Interrupted {
  int signal;
};

/// The exit code is this plus the signal's number.
inline constexpr int kExitAfterSignal = 128;

/// From now on SIGINT, SIGTERM and SIGHUP end the current wait, so that destructors run, and end
/// the program a second later at most. One that the program was started to ignore stays ignored.
void catch_interrupts();
void throw_if_interrupted();

/// While it lives, `beat` is called on each tick of a long wait.
class Heartbeat {
 public:
  explicit Heartbeat(std::function<void()> beat);
  Heartbeat(const Heartbeat&) = delete;
  Heartbeat& operator=(const Heartbeat&) = delete;
  ~Heartbeat();

 private:
  std::function<void()> previous_;
};

/// Sleeps until `fd` can be read, for one tick (a tenth of a second) at most.
bool readable_within_tick(int fd);

class Stopwatch {
 public:
  [[nodiscard]] double seconds() const {
    return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count();
  }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace kg::harness
