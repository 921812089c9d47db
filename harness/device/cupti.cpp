#include "harness/device/cupti.hpp"

#include <algorithm>
#include <array>
#include <cstring>
#include <mutex>
#include <utility>

namespace kg::harness::device {
namespace {

// CUPTI's own numbers. Its records grow at their ends, so these offsets hold for every version.
enum Kind : std::uint32_t {
  kCopy = 1,
  kFill = 2,
  kKernel = 10,
  kChild = 18,
  kWait = 38,
  kMemory = 49
};
constexpr std::array kKinds{kKernel, kCopy, kFill, kWait, kMemory};
constexpr std::size_t kWorkStartAt = 16;
constexpr std::size_t kWorkEndAt = 24;
constexpr std::size_t kKernelStreamAt = 48;
constexpr std::size_t kCopyStreamAt = 40;
constexpr std::size_t kTypeAt = 4;
constexpr std::size_t kWaitStartAt = 8;
constexpr std::size_t kMemoryKindAt = 8;
constexpr std::size_t kMemoryBytesAt = 24;
constexpr std::uint32_t kStreamWait = 3;
constexpr std::uint32_t kDeviceWait = 4;
constexpr std::uint32_t kAllocation = 1;
constexpr std::uint32_t kDeviceMemory = 3;
constexpr std::uint32_t kForcedFlush = 1;

constexpr std::size_t kBufferBytes = 256 << 10;

template <typename T>
T field_at(const std::uint8_t* record, std::size_t offset) {
  T value;
  std::memcpy(&value, record + offset, sizeof value);
  return value;
}

/// CUPTI asks for buffers and hands them back from threads of its own.
struct Buffers {
  struct Filled {
    std::uint8_t* bytes;
    std::size_t size;
  };
  std::mutex mutex;
  std::vector<Filled> filled;
  std::vector<std::uint8_t*> spare;
};

/// Never destroyed, since those threads outlive everything.
Buffers& buffers() {
  static Buffers& only = *new Buffers;
  return only;
}

void lend_buffer(std::uint8_t** bytes, std::size_t* size, std::size_t* most_records) {
  const std::lock_guard lock(buffers().mutex);
  std::vector<std::uint8_t*>& spare = buffers().spare;
  if (spare.empty()) spare.push_back(new std::uint8_t[kBufferBytes]);
  *bytes = spare.back();
  spare.pop_back();
  *size = kBufferBytes;
  *most_records = 0;
}

void receive_buffer(void* /*context*/, std::uint32_t /*stream*/, std::uint8_t* bytes,
                    std::size_t /*size*/, std::size_t used) {
  const std::lock_guard lock(buffers().mutex);
  if (bytes != nullptr) buffers().filled.push_back({bytes, used});
}

}  // namespace

void Cupti::record(bool on) {
  if (!library_ || on == recording_) return;
  if (!on) take();
  if (on && library_.call("cuptiActivityRegisterCallbacks", lend_buffer, receive_buffer) != 0)
    return;
  // A kind that is refused gives no records, which the caller sees.
  for (const Kind kind : kKinds)
    library_.call(on ? "cuptiActivityEnable" : "cuptiActivityDisable", kind);
  recording_ = on;
}

Activity Cupti::take() {
  Activity activity;
  if (!recording_) return activity;
  library_.call("cuptiActivityFlushAll", kForcedFlush);
  std::size_t dropped = 0;
  library_.call("cuptiActivityGetNumDroppedRecords", static_cast<void*>(nullptr), 0U, &dropped);
  activity.has_gaps = dropped > 0;
  const std::lock_guard lock(buffers().mutex);
  for (const auto& [bytes, size] : std::exchange(buffers().filled, {})) {
    std::uint8_t* record = nullptr;
    while (library_.call("cuptiActivityGetNextRecord", bytes, size, &record) == 0)
      add(record, activity);
    buffers().spare.push_back(bytes);
  }
  return activity;
}

void Cupti::add(const std::uint8_t* record, Activity& activity) {
  const auto kind = field_at<std::uint32_t>(record, 0);
  const auto type = field_at<std::uint32_t>(record, kTypeAt);
  if (kind == kKernel || kind == kCopy || kind == kFill) {
    const auto stream =
        field_at<std::uint32_t>(record, kind == kKernel ? kKernelStreamAt : kCopyStreamAt);
    if (!own_stream_) own_stream_ = stream;
    if (stream == own_stream_) {
      activity.own_work += kind == kKernel ? 1 : 0;
    } else {
      activity.work.push_back({field_at<std::uint64_t>(record, kWorkStartAt),
                               field_at<std::uint64_t>(record, kWorkEndAt)});
      activity.has_gaps |= activity.work.back().start_ns == 0 || activity.work.back().end_ns == 0;
    }
  } else if (kind == kChild) {
    activity.has_gaps = true;
  } else if (kind == kWait && (type == kStreamWait || type == kDeviceWait)) {
    activity.waits.push_back(field_at<std::uint64_t>(record, kWaitStartAt));
  } else if (kind == kMemory && field_at<std::uint32_t>(record, kMemoryKindAt) == kDeviceMemory) {
    const auto bytes = field_at<std::int64_t>(record, kMemoryBytesAt);
    activity.allocations.push_back(type == kAllocation ? bytes : -bytes);
  }
}

std::uint64_t Cupti::now_ns() {
  std::uint64_t now = 0;
  if (recording_) library_.call("cuptiGetTimestamp", &now);
  return now;
}

}  // namespace kg::harness::device
