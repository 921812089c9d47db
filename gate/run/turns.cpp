#include "gate/run/turns.hpp"

#include <fcntl.h>
#include <sys/file.h>

#include <cerrno>

#include "gate/build/cache.hpp"
#include "harness/process/waiting.hpp"

namespace kg::run {

std::filesystem::path usual_clock_lock() {
  const std::string named = harness::variable("KERNELGATE_CLOCK_LOCK");
  if (!named.empty()) return named == "off" ? "" : named;
  const std::filesystem::path cache = build::usual_root();
  return cache.empty() ? cache : cache / "clock.lock";
}

harness::Descriptor Turns::take(Progress& progress) {
  const harness::Stopwatch waited;
  bool has_said = false;
  const auto locked = [&](const char* ending) -> harness::Descriptor {
    if (lock_.empty()) return {};
    const int fd = open((lock_.string() + ending).c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666);
    if (fd < 0) return {};
    harness::Descriptor file(fd, "open");
    while (flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK) {
      if (waited.seconds() > patience_) {
        lock_.clear();
        return {};
      }
      if (!std::exchange(has_said, true)) {
        progress.begin("waiting for another kernelgate to finish its timing", std::nullopt);
      }
      harness::readable_within_tick(-1);
    }
    return file;
  };
  // Whoever waits holds this one, so that the last holder cannot go again at once.
  const harness::Descriptor next_in_line = locked(".next");
  return locked("");
}

}  // namespace kg::run
