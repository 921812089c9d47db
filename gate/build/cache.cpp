#include "gate/build/cache.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <cerrno>

namespace kg::build {
namespace {

namespace fs = std::filesystem;

fs::path usual_root() {
  if (const std::string own = harness::variable("KERNELGATE_CACHE"); !own.empty())
    return fs::absolute(own);
  if (const std::string xdg = harness::variable("XDG_CACHE_HOME"); !xdg.empty()) {
    return fs::absolute(xdg) / "kernelgate";
  }
  const std::string home = harness::variable("HOME");
  return home.empty() ? fs::path() : fs::path(home) / ".cache/kernelgate";
}

}  // namespace

Cache::Cache() : root_(usual_root()) {
  std::error_code error;
  fs::create_directories(root_, error);
  if (error || access(root_.c_str(), W_OK) != 0) root_ = temporary_.emplace().path();
  for (int number = 0;; ++number) {
    slot_ = "extensions-" + std::to_string(number);
    const fs::path file = root_ / (slot_ + ".lock");
    lock_ =
        harness::Descriptor(open(file.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666), file.c_str());
    if (flock(lock_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
  }
  // A build that was killed leaves torch's lock behind, and the next would wait for it for ever.
  for (const harness::Side side : harness::kSides) {
    for (const auto& extension : fs::directory_iterator(root_ / name_of(side) / slot_, error)) {
      fs::remove(extension.path() / "lock", error);
    }
  }
}

harness::Environment Cache::variables(harness::Side side) const {
  const fs::path part = root_ / name_of(side);
  return {{"TORCHINDUCTOR_CACHE_DIR", part / "inductor"},
          {"TRITON_CACHE_DIR", part / "triton"},
          {"TORCH_EXTENSIONS_DIR", part / slot_},
          {"CUDA_CACHE_PATH", part / "cuda"},
          {"CCACHE_DIR", part / "ccache"}};
}

}  // namespace kg::build
