#include "harness/workers/input_region.hpp"

#include <sys/stat.h>

#include <algorithm>
#include <cstring>

#include "harness/model/fault.hpp"
#include "harness/tensors/bulk.hpp"

namespace kg::harness {
namespace {

constexpr std::size_t kAlignment = 256;
/// After each tensor. A read past the end meets NaN, and a write shows.
constexpr std::size_t kGuardBytes = 256;
constexpr std::byte kGuard{0xff};

std::size_t skipped_bytes(const InputRegion::Item& item) {
  if (item.skipped_rows == 0) return 0;
  return static_cast<std::size_t>(item.skipped_rows * item.tensor.strides.front()) *
         bytes_of(item.tensor.dtype);
}

/// A page of shared memory exists from its first touch. A system that counts none cannot tell.
bool has_swept(int file, const std::vector<InputRegion::Item>& items,
               const InputRegion::Item& item) {
  struct stat facts{};
  if (fstat(file, &facts) != 0) return true;
  const auto touched = static_cast<std::size_t>(facts.st_blocks) * S_BLKSIZE;
  std::size_t filled = 0;
  for (const InputRegion::Item& each : items) filled += each.tensor.span_bytes();
  return touched < filled || touched - filled > skipped_bytes(item) / 2;
}

}  // namespace

const InputRegion::Placement& InputRegion::stage(const std::vector<Item>& items,
                                                 std::size_t turns) {
  const auto same = [](const Item& left, const Item& right) {
    return left.tensor.data == right.tensor.data &&
           left.tensor.span_bytes() == right.tensor.span_bytes() && left.lead == right.lead &&
           left.far_strides == right.far_strides && left.turn == right.turn &&
           left.skipped_rows == right.skipped_rows;
  };
  if (placement_.queued.size() == turns && std::ranges::equal(items, staged_, same) &&
      !items.empty())
    return placement_;
  staged_.clear();
  copies_.clear();
  if (std::ranges::any_of(items, skipped_bytes)) memory_.release();
  placement_ = {{}, std::vector<Queued>(turns)};
  std::size_t in_place = 0;
  std::size_t in_queue = 0;
  for (const Item& item : items) {
    Tensor& copy = copies_.emplace_back(item.tensor);
    if (!item.far_strides.empty()) copy.strides = item.far_strides;
    const std::size_t lead = static_cast<std::size_t>(item.lead) * bytes_of(copy.dtype);
    const std::size_t bytes = copy.span_bytes();
    const std::size_t skipped = skipped_bytes(item);
    const std::size_t room =
        (skipped + lead + bytes + kGuardBytes + kAlignment - 1) / kAlignment * kAlignment;
    std::size_t& used = item.turn ? in_queue : in_place;
    if (used + room > memory_.size())
      throw Unsuitable("the inputs do not fit in this machine's memory");
    std::size_t offset = used + skipped + lead;
    copy.data = (item.turn ? queue_ : memory_).at(offset, bytes + kGuardBytes);
    if (item.turn) {
      Queued& queued = placement_.queued.at(*item.turn);
      if (queued.bytes == 0) queued = {.from = in_queue, .to = in_place};
      offset = queued.to + queued.bytes + lead;
      queued.bytes += room;
    }
    used += room;
    placement_.offsets.push_back(offset - skipped);
    std::fill_n(copy.data.get() - lead, lead, kGuard);
    std::fill_n(copy.data.get() + bytes, kGuardBytes, kGuard);
    if (item.far_strides.empty()) {
      copy_bytes(copy.data.get(), item.tensor.data.get(), bytes);
    } else {
      copy_into(copy, item.tensor);
    }
  }
  staged_ = items;
  return placement_;
}

std::vector<InputRegion::Change> InputRegion::inspect() {
  static const std::vector<std::byte> intact(kGuardBytes, kGuard);
  std::vector<Change> changes(staged_.size());
  bool spoilt = false;
  for (std::size_t index = 0; index < staged_.size(); ++index) {
    const Tensor& before = staged_[index].tensor;
    const Tensor& copy = copies_[index];
    const Tensor now = restrided(copy, before.strides);
    Change& change = changes[index];
    if (!same_bytes(now.data.get(), before.data.get(), before.span_bytes()))
      change.written = clone(now);
    change.overran =
        std::memcmp(copy.data.get() + copy.span_bytes(), intact.data(), kGuardBytes) != 0;
    change.swept = staged_[index].skipped_rows > 0 && has_swept(fd(), staged_, staged_[index]);
    spoilt = spoilt || change.written || change.overran;
  }
  if (spoilt) spoil();
  return changes;
}

void InputRegion::release() {
  spoil();
  memory_.release();
  queue_.release();
}

}  // namespace kg::harness
