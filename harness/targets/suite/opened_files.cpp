#include "harness/targets/suite/opened_files.hpp"

#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstring>
#include <vector>

namespace kg::harness {
namespace {

namespace fs = std::filesystem;

std::set<fs::path> names_in(const fs::path& folder) {
  std::set<fs::path> names;
  std::error_code unreadable;
  for (const auto& entry : fs::directory_iterator(folder, unreadable)) {
    names.insert(entry.path().filename());
  }
  return names;
}

}  // namespace

bool same_bytes(const OpenedFiles& one, const OpenedFiles& other) {
  if (one.paths != other.paths || one.links != other.links) return false;
  bool any_file = false;
  for (const fs::path& path : one.paths) {
    const bool is_folder = is_directory(one.root / path);
    any_file = any_file || !is_folder;
    if (is_folder ? names_in(one.root / path) != names_in(other.root / path)
                  : !same_contents(one.root / path, other.root / path)) {
      return false;
    }
  }
  // Otherwise the program lies somewhere else, and nothing is known of it.
  return any_file;
}

OpenWatch::OpenWatch(const fs::path& root, const fs::path& more) : found_{root} {
  std::vector<fs::path> folders{root, more};
  try {
    for (const fs::path& top : {root, more}) {
      for (const auto& entry : fs::recursive_directory_iterator(top)) {
        if (entry.is_symlink()) {
          const std::string target = fs::read_symlink(entry);
          const bool inside = target.starts_with(root.string() + "/");
          found_.links[entry.path().lexically_relative(root)] =
              inside ? "//" + target.substr(root.string().size()) : target;
        } else if (entry.is_directory()) {
          folders.push_back(entry.path());
        }
      }
    }
    events_ = Descriptor(inotify_init1(IN_NONBLOCK | IN_CLOEXEC), "inotify_init1");
  } catch (const std::system_error&) {
    return;
  }
  for (const fs::path& folder : folders) {
    const int watch =
        inotify_add_watch(events_.get(), folder.c_str(), IN_OPEN | IN_CREATE | IN_MOVE);
    if (watch < 0) return;
    folders_[watch] = folder.lexically_relative(root);
  }
  complete_ = true;
}

std::optional<OpenedFiles> OpenWatch::finish() {
  if (!complete_) return std::nullopt;
  std::set<fs::path> made;
  std::array<char, 1 << 16> buffer{};
  for (ssize_t size = 0; (size = read(events_.get(), buffer.data(), buffer.size())) > 0;) {
    inotify_event event{};
    for (const char* at = buffer.data(); at < buffer.data() + size;
         at += sizeof event + event.len) {
      std::memcpy(&event, at, sizeof event);
      if ((event.mask & IN_Q_OVERFLOW) != 0) return std::nullopt;
      const fs::path& folder = folders_.at(event.wd);
      const fs::path path =
          event.len > 0 ? (folder / (at + sizeof event)).lexically_normal() : folder;
      if ((event.mask & (IN_CREATE | IN_MOVED_TO)) != 0) {
        made.insert(path);
      } else if (!made.contains(path)) {
        found_.paths.insert(path);
      }
    }
  }
  return std::move(found_);
}

}  // namespace kg::harness
