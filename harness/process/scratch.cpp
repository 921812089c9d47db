#include "harness/process/scratch.hpp"

#include <cstdlib>
#include <string>

#include "harness/process/descriptor.hpp"
#include "harness/process/janitor.hpp"

namespace kg::harness {

namespace fs = std::filesystem;

Scratch::Scratch() {
  std::string pattern = fs::temp_directory_path() / "kernelgate-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) {
    throw_errno("cannot make " + pattern + " (set TMPDIR to a writable folder)");
  }
  path_ = fs::canonical(pattern);
  janitor::watch(path_);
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
