#include "harness/device/timing.hpp"

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <set>
#include <thread>

#include "tests/program/fake_gpu/driver.hpp"

namespace kg::harness::device {
namespace {

constexpr std::uint64_t kMain = 0;
constexpr std::uint64_t kSide = 1;

/// The real layer over the fake driver.
struct Timed {
  std::unique_ptr<Device> device = open_device("libcuda.so.1");
  Timer timer{*device};

  Timed() { timer.warm(); }
  template <typename Call>
  Reading time(Call call) {
    timer.start();
    call();
    timer.stop();
    return timer.read();
  }
};

TEST_CASE("a union of spans is as long as the moments that any of them holds") {
  CHECK(rc::check([](const std::vector<std::pair<std::uint8_t, std::uint8_t>>& ends) {
    std::vector<Span> spans;
    std::set<int> moments;
    for (const auto& [start, end] : ends) {
      spans.push_back({start, end});
      for (int moment = start; moment < end; ++moment) moments.insert(moment);
    }
    RC_ASSERT(length_of_union(spans) == moments.size());
  }));
}

TEST_CASE_FIXTURE(Timed, "the time is the call's, without launches, the flush or earlier work") {
  fake_launch(kSide, 500'000);
  const Reading reading = time([] { fake_launch(kMain, 700); });
  CHECK(reading.recorded);
  CHECK(reading.busy_ns == 700);
  CHECK(reading.waits == 0);
}

TEST_CASE_FIXTURE(Timed, "work on a side stream counts, and only once where streams overlap") {
  const auto call = [] {
    fake_launch(kSide, 200'000'000);
    fake_launch(kMain, 1000);
  };
  CHECK(time(call).busy_ns == 200'000'000);
}

TEST_CASE_FIXTURE(Timed, "a call may wait for the device, which is counted but not timed") {
  const Reading reading = time([] {
    fake_launch(kMain, 100);
    cuCtxSynchronize();
    fake_launch(kMain, 100);
  });
  CHECK(reading.busy_ns == 200);
  CHECK(reading.waits == 1);
}

TEST_CASE_FIXTURE(Timed, "a thread's launch after the call counts, and the download does not") {
  timer.start();
  timer.stop();
  std::thread([] { fake_launch(kSide, 3000); }).join();
  std::uint64_t from = 1;
  std::uint64_t into = 0;
  device->copy(&into, &from, sizeof from);
  CHECK(timer.read().busy_ns == 3000);
}

TEST_CASE_FIXTURE(Timed, "more launches than one buffer holds are all counted") {
  const auto call = [] {
    for (int launch = 0; launch < 10'000; ++launch) fake_launch(kMain, 10);
  };
  CHECK(time(call).busy_ns == 100'000);
}

TEST_CASE_FIXTURE(Timed, "a GPU that has cooled is warmed until its clock is back") {
  fake_cool();
  const Reading cold = time([] { fake_launch(kMain, 10'000); });
  CHECK(cold.busy_ns > 19'000);
  CHECK(cold.hertz < 0.6e9);
  timer.warm();
  CHECK(time([] { fake_launch(kMain, 10'000); }).busy_ns == 10'000);
}

TEST_CASE_FIXTURE(Timed, "a call that turns the records off is not taken to be quick") {
  constexpr int kKernels = 10;
  CHECK_FALSE(time([] { cuptiActivityDisable(kKernels); }).recorded);
}

TEST_CASE_FIXTURE(Timed, "work that CUPTI did not time is not taken to be quick") {
  for (const int way : {0, 1, 2}) {
    CHECK_FALSE(time([way] { fake_launch_untimed(way); }).recorded);
    CHECK(time([] {}).recorded);
  }
}

TEST_CASE("without CUPTI nothing is recorded") {
  const std::unique_ptr<Device> device = open_device("");
  Timer timer(*device);
  timer.start();
  timer.stop();
  CHECK_FALSE(timer.read().recorded);
}

TEST_CASE_FIXTURE(Timed, "the peak holds what the call took from the driver and gave back") {
  const auto call = [] {
    for (const std::size_t size : {4000, 1000}) {
      void* block = nullptr;
      cuMemAlloc_v2(&block, size);
      cuMemFree_v2(block);
    }
  };
  CHECK(time(call).peak_bytes == 4000);
}

}  // namespace
}  // namespace kg::harness::device
