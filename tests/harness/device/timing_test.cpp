#include "harness/device/timing.hpp"

#include <doctest/doctest.h>

#include <map>

#include "harness/device/memory_watch.hpp"

using namespace kg::harness::device;

namespace {

/// Streams that run side by side, each with the time at which its queue will be empty.
class Simulated : public Device {
 public:
  void launch(Stream stream, double ns) {
    done_[stream] = std::max(done_[stream], host_) + ns;
    cached_until_ = std::max(cached_until_, done_[stream]);
  }
  void wait(double ns) { host_ += ns; }
  [[nodiscard]] bool started_cold() const { return started_cold_; }

  [[nodiscard]] std::string describe() const override { return "simulated"; }
  void synchronise() override {
    for (const auto& [stream, done] : done_) host_ = std::max(host_, done);
    probed_ = probing_;
  }
  void flush_l2(Stream stream) override {
    flushed_at_ = std::max(done_[stream], host_);
    done_[stream] = flushed_at_ + 30'000;
  }
  void record(Event event, Stream stream) override {
    events_[event] = std::max(done_[stream], host_);
    if (event == Event::start) started_cold_ = flushed_at_ >= cached_until_;
  }
  double elapsed_ns() override { return events_.at(Event::stop) - events_.at(Event::start); }
  void probe_clock(Stream stream) override {
    done_[stream] = std::max(done_[stream], host_) + 20'000;
    probing_ = hertz;
  }
  [[nodiscard]] double probed_hertz() const override { return probed_; }
  [[nodiscard]] double rated_hertz() const override { return 2e9; }
  std::uint64_t used_bytes() override { return 0; }
  void fill(void*, std::uint8_t, std::size_t) override {}

  double hertz = 2e9;

 private:
  std::map<Stream, double> done_;
  std::map<Event, double> events_;
  double host_ = 0;
  double cached_until_ = 0;
  double flushed_at_ = -1;
  bool started_cold_ = false;
  double probing_ = 0;
  double probed_ = 0;
};

int side_stream = 0;
constexpr Stream kMain = nullptr;
constexpr Stream kSide = &side_stream;

template <typename Call>
Reading timed(Simulated& device, Call call) {
  start_timing(device, kMain);
  call();
  stop_timing(device, kMain);
  return read_timing(device, kMain);
}

}  // namespace

TEST_CASE("the time is the call's, without the flush, the probe or earlier work") {
  Simulated device;
  device.launch(kSide, 5e6);
  CHECK(timed(device, [&] { device.launch(kMain, 700); }).ns == 700);
  CHECK(timed(device, [&] { device.launch(kMain, 900); }).ns == 900);
}

TEST_CASE("work on a side stream counts, though nothing waits for it") {
  Simulated device;
  const auto call = [&] {
    device.launch(kMain, 100);
    device.launch(kSide, 8000);
  };
  CHECK(timed(device, call).ns == 8000);
}

TEST_CASE("a call may synchronise, and its work on the host counts") {
  Simulated device;
  const auto call = [&] {
    device.launch(kMain, 100);
    device.synchronise();
    device.wait(5000);
    device.launch(kMain, 100);
  };
  CHECK(timed(device, call).ns == 5200);
}

TEST_CASE("the cache is flushed after an upload on any stream has ended") {
  Simulated device;
  device.launch(kSide, 5e6);
  start_timing(device, kMain);
  CHECK(device.started_cold());
}

TEST_CASE("each call is judged throttled by its own probe") {
  Simulated device;
  for (const auto& [hertz, throttled] : {std::pair{2e9, false}, {1.4e9, true}, {1.6e9, false}}) {
    device.hertz = hertz;
    CHECK(timed(device, [] {}).throttled == throttled);
  }
}

TEST_CASE("the memory watch sees what was freed again before it ended") {
  std::atomic<std::uint64_t> used = 1000;
  std::atomic<std::uint64_t> seen = 0;
  MemoryWatch watch([&] { return seen = used.load(); });
  used = 5000;
  while (seen != 5000) std::this_thread::yield();
  used = 400;
  CHECK(watch.finish() == 4000);
}
