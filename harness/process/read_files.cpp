#include "harness/process/read_files.hpp"

#include <sys/inotify.h>
#include <unistd.h>

namespace kg::harness {

ReadWatch::ReadWatch(const std::filesystem::path& root, const std::set<std::string>& files) {
  if (files.empty()) return;
  if (const int fd = inotify_init1(IN_NONBLOCK | IN_CLOEXEC); fd >= 0) events_ = Descriptor(fd, "");
  for (const std::string& file : files) {
    const int watch = inotify_add_watch(events_.get(), (root / file).c_str(), IN_OPEN | IN_ONESHOT);
    if (watch < 0 || !watched_.emplace(watch, file).second) opened_.insert(file);
  }
}

const std::set<std::string>& ReadWatch::so_far() {
  // The event of a file has no name after it.
  for (inotify_event event{}; read(events_.get(), &event, sizeof event) > 0;) {
    if ((event.mask & IN_OPEN) != 0) opened_.insert(watched_.at(event.wd));
  }
  return opened_;
}

}  // namespace kg::harness
