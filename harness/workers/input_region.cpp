#include "harness/workers/input_region.hpp"

#include <algorithm>
#include <cstring>

#include "harness/tensors/bulk.hpp"

namespace kg::harness {
namespace {

constexpr std::size_t kAlignment = 256;
/// After each tensor. A read past the end meets NaN, and a write shows.
constexpr std::size_t kGuardBytes = 256;
constexpr std::byte kGuard{0xff};

}  // namespace

std::vector<std::size_t> InputRegion::stage(const std::vector<Tensor>& tensors) {
  const auto same = [](const Tensor& left, const Tensor& right) {
    return left.data == right.data && left.span_bytes() == right.span_bytes();
  };
  if (!tensors.empty() && std::ranges::equal(tensors, staged_, same)) return offsets_;
  staged_.clear();
  offsets_.clear();
  std::size_t offset = 0;
  for (const Tensor& tensor : tensors) {
    const std::size_t bytes = tensor.span_bytes();
    std::byte* place = memory_.at(offset, bytes + kGuardBytes).get();
    copy_bytes(place, tensor.data.get(), bytes);
    std::fill_n(place + bytes, kGuardBytes, kGuard);
    offsets_.push_back(offset);
    offset += (bytes + kGuardBytes + kAlignment - 1) / kAlignment * kAlignment;
  }
  staged_ = tensors;
  return offsets_;
}

std::vector<InputRegion::Change> InputRegion::inspect() {
  static const std::vector<std::byte> intact(kGuardBytes, kGuard);
  std::vector<Change> changes(staged_.size());
  bool spoilt = false;
  for (std::size_t index = 0; index < staged_.size(); ++index) {
    Tensor now = staged_[index];
    const std::size_t bytes = now.span_bytes();
    now.data = memory_.at(offsets_[index], bytes + kGuardBytes);
    Change& change = changes[index];
    if (!same_bytes(now.data.get(), staged_[index].data.get(), bytes)) {
      change.written = clone(now);
    }
    change.overran = std::memcmp(now.data.get() + bytes, intact.data(), kGuardBytes) != 0;
    spoilt = spoilt || change.written || change.overran;
  }
  if (spoilt) spoil();
  return changes;
}

void InputRegion::release() {
  spoil();
  memory_.release();
}

}  // namespace kg::harness
