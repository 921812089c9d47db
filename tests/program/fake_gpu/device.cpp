// A GPU that is the host. FAKE_GPU names a folder, in which `small` says that only one process fits
// in its memory, `hot` that every so many calls are throttled, and `used` how many bytes are in
// use.

#include "harness/device/device.hpp"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <cstring>
#include <filesystem>
#include <fstream>

namespace kg::harness::device {
namespace {

using Clock = std::chrono::steady_clock;

class Fake : public Device {
 public:
  Fake() { std::ifstream(folder_ / "hot") >> throttle_period_; }

  [[nodiscard]] std::string describe() const override { return "Fake GPU"; }
  void synchronise() override {}
  void flush_l2(Stream) override {
    // The lock lasts until the process ends, as a context's memory does.
    if (small_ >= 0 && flock(small_, LOCK_EX | LOCK_NB) != 0) throw OutOfMemory("out of memory");
  }
  void record(Event event, Stream) override {
    (event == Event::start ? start_ : stop_) = Clock::now();
  }
  double elapsed_ns() override {
    return std::chrono::duration<double, std::nano>(stop_ - start_).count();
  }
  void probe_clock(Stream) override { ++probes_; }
  [[nodiscard]] double probed_hertz() const override {
    return throttle_period_ > 0 && probes_ % throttle_period_ == 0 ? 0.5e9 : 1e9;
  }
  [[nodiscard]] double rated_hertz() const override { return 1e9; }
  std::uint64_t used_bytes() override {
    std::uint64_t bytes = 0;
    std::ifstream(folder_ / "used") >> bytes;
    return bytes;
  }
  void fill(void* address, std::uint8_t byte, std::size_t size) override {
    std::memset(address, byte, size);
  }

 private:
  std::filesystem::path folder_ = std::getenv("FAKE_GPU");
  int small_ = open((folder_ / "small").c_str(), O_RDONLY | O_CLOEXEC);
  int throttle_period_ = 0;
  int probes_ = 0;
  Clock::time_point start_;
  Clock::time_point stop_;
};

}  // namespace

std::unique_ptr<Device> open_device() { return std::make_unique<Fake>(); }

}  // namespace kg::harness::device
