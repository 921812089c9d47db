#include "harness/process/scratch.hpp"

#include <fmt/format.h>
#include <sys/stat.h>

#include <random>
#include <string>

#include "harness/process/janitor.hpp"

namespace kg::harness {

namespace fs = std::filesystem;

Scratch::Scratch(std::optional<unsigned> number) {
  // Named before it is made, so that the janitor knows of it at every moment.
  const fs::path parent = fs::canonical(fs::temp_directory_path());
  for (std::random_device device;; number.reset()) {
    path_ = parent / fmt::format("kernelgate-{:08x}", number.value_or(device()));
    if (fs::exists(fs::symlink_status(path_))) continue;
    janitor::watch(path_);
    if (mkdir(path_.c_str(), S_IRWXU) == 0) return;
    const std::error_code cause(errno, std::generic_category());
    janitor::forget(path_);
    if (cause == std::errc::file_exists) continue;
    throw std::system_error(cause,
                            "cannot make " + path_.string() + " (set TMPDIR to a writable folder)");
  }
}

Scratch::~Scratch() {
  remove_tree(path_);
  janitor::forget(path_);
}

void remove_tree(const fs::path& folder) noexcept {
  std::error_code error;
  fs::remove_all(folder, error);
  if (!error) return;
  for (fs::recursive_directory_iterator entry(folder, error), end; entry != end;
       entry.increment(error)) {
    if (fs::is_directory(entry->symlink_status(error))) {
      fs::permissions(entry->path(), fs::perms::owner_all, fs::perm_options::add, error);
    }
  }
  fs::remove_all(folder, error);
}

}  // namespace kg::harness
