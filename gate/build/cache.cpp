#include "gate/build/cache.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <fmt/format.h>
#include <cerrno>
#include <random>
#include "harness/model/random.hpp"

namespace kg::build {
namespace {

namespace fs = std::filesystem;

harness::Descriptor lock_file(const fs::path& file) {
  return harness::Descriptor(open(file.c_str(), O_RDONLY | O_CREAT | O_CLOEXEC, 0666),
                             file.c_str());
}

}  // namespace

fs::path usual_root() {
  if (const std::string own = harness::variable("KERNELGATE_CACHE"); !own.empty())
    return fs::absolute(own);
  if (const std::string xdg = harness::variable("XDG_CACHE_HOME"); !xdg.empty()) {
    return fs::absolute(xdg) / "kernelgate";
  }
  const std::string home = harness::variable("HOME");
  return home.empty() ? fs::path() : fs::path(home) / ".cache/kernelgate";
}

Cache::Cache(const std::string& processor)
    : root_(usual_root()), processor_(fmt::format("{:016x}", harness::derive(0, processor))) {
  std::error_code error;
  fs::create_directories(root_, error);
  if (error || access(root_.c_str(), W_OK) != 0) root_ = temporary_.emplace().path();
  in_use_ = lock_file(root_ / "runs.lock");
  flock(in_use_.get(), LOCK_SH);
  for (int number = 0;; ++number) {
    slot_ = "extensions-" + std::to_string(number);
    lock_ = lock_file(root_ / (slot_ + ".lock"));
    if (flock(lock_.get(), LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK) break;
  }
  // A build that was killed leaves torch's lock behind, and the next would wait for it for ever.
  for (const harness::Side side : harness::kSides) {
    for (const auto& extension : fs::directory_iterator(part_of(side) / slot_, error)) {
      fs::remove(extension.path() / "lock", error);
    }
  }
}

Cache::~Cache() {
  // No later run will ask for these graphs. The last run to end clears them away.
  if (flock(in_use_.get(), LOCK_EX | LOCK_NB) != 0) return;
  std::error_code ignored;
  for (const harness::Side side : harness::kSides) {
    for (const char* graphs : {"fxgraph", "aotautograd", "packages/this-run"}) {
      fs::remove_all(part_of(side) / "inductor" / graphs, ignored);
    }
  }
}

fs::path Cache::part_of(harness::Side side) const { return root_ / name_of(side) / processor_; }

harness::Environment Cache::variables(harness::Side side) const {
  const fs::path part = part_of(side);
  std::random_device random;
  return {{"TORCH_COMPILE_CACHE_KEY_TAG", fmt::format("{:08x}{:08x}", random(), random())},
          {"TORCHINDUCTOR_CACHE_DIR", part / "inductor"},
          {"TRITON_CACHE_DIR", part / "triton"},
          {"TORCH_EXTENSIONS_DIR", part / slot_},
          {"CUDA_CACHE_PATH", part / "cuda"},
          {"CCACHE_DIR", part / "ccache"}};
}

}  // namespace kg::build
