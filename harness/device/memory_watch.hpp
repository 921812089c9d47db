#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <functional>
#include <future>
#include <thread>

namespace kg::harness::device {

/// Polls the device's memory in use, since the driver keeps no peak. It sees what any library
/// allocates, provided that it is held for longer than one poll.
class MemoryWatch {
 public:
  explicit MemoryWatch(std::function<std::uint64_t()> used_bytes)
      : used_bytes_(std::move(used_bytes)),
        before_(used_bytes_()),
        highest_(std::async(std::launch::async, [this] { return poll(); })) {}
  MemoryWatch(const MemoryWatch&) = delete;
  MemoryWatch& operator=(const MemoryWatch&) = delete;
  ~MemoryWatch() { stopping_ = true; }

  /// Ends the watch, and gives the highest growth.
  std::uint64_t finish() {
    stopping_ = true;
    return std::max(highest_.get(), used_bytes_()) - before_;
  }

 private:
  std::uint64_t poll() {
    std::uint64_t highest = before_;
    for (; !stopping_; std::this_thread::sleep_for(std::chrono::microseconds(20))) {
      highest = std::max(highest, used_bytes_());
    }
    return highest;
  }

  std::function<std::uint64_t()> used_bytes_;
  std::uint64_t before_;
  std::atomic<bool> stopping_ = false;
  /// Last, so that its thread is joined before the rest goes.
  std::future<std::uint64_t> highest_;
};

}  // namespace kg::harness::device
