#include "harness/workers/native/guarded_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "harness/process/descriptor.hpp"
#include "harness/workers/native/error.hpp"

namespace kg::harness::native {
namespace {

/// Wide enough for a read of one row too many. It takes addresses, and no memory.
constexpr std::size_t kGuardWidth = 1 << 20;

/// NaN in every format. Each tensor has its own, since a kernel that runs past the end of all of
/// them would else write the very NaN that it read.
std::uint16_t filler_for(std::size_t place) { return 0xffff - place % 15; }

std::vector<const GuardedMemory*>& living_guards() {
  static std::vector<const GuardedMemory*> guards;
  return guards;
}

std::size_t rounded_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

std::byte* map_between_guards(std::size_t open_bytes) {
  void* memory =
      mmap(nullptr, open_bytes + 2 * kGuardWidth, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw_errno("cannot map memory for a tensor");
  std::byte* open = static_cast<std::byte*>(memory) + kGuardWidth;
  if (mprotect(open, open_bytes, PROT_READ | PROT_WRITE) != 0) throw_errno("mprotect");
  return open;
}

}  // namespace

GuardedMemory::GuardedMemory(std::string name, std::size_t bytes, std::size_t alignment,
                             Touches touches, std::size_t place)
    : name_(std::move(name)),
      bytes_(bytes),
      open_bytes_(rounded_up(bytes, static_cast<std::size_t>(getpagesize()))),
      open_(map_between_guards(open_bytes_)),
      data_(touches == Touches::at_start ? open_
                                         : open_ + open_bytes_ - rounded_up(bytes, alignment)),
      filler_(filler_for(place)) {
  std::fill_n(reinterpret_cast<std::uint16_t*>(open_), open_bytes_ / 2, filler_);
  living_guards().push_back(this);
}

GuardedMemory::~GuardedMemory() {
  std::erase(living_guards(), this);
  munmap(open_ - kGuardWidth, open_bytes_ + 2 * kGuardWidth);
}

bool GuardedMemory::is_filler(const std::byte* from, const std::byte* to) const {
  const auto* filler = reinterpret_cast<const std::byte*>(&filler_);
  for (; from < to; ++from) {
    if (*from != filler[(from - open_) % 2]) return false;
  }
  return true;
}

void GuardedMemory::require_clean_slack() const {
  if (!is_filler(open_, data_))
    throw Error("OverrunError", "it writes before the start of " + name_);
  if (!is_filler(data_ + bytes_, open_ + open_bytes_))
    throw Error("OverrunError", "it writes past the end of " + name_);
}

const GuardedMemory* GuardedMemory::guarding(const void* address) {
  for (const GuardedMemory* memory : living_guards()) {
    const auto mapping = std::bit_cast<std::uintptr_t>(memory->open_ - kGuardWidth);
    if (std::bit_cast<std::uintptr_t>(address) - mapping < memory->open_bytes_ + 2 * kGuardWidth)
      return memory;
  }
  return nullptr;
}

}  // namespace kg::harness::native
