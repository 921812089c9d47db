#include "harness/workers/native/guarded_memory.hpp"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <bit>
#include <cstring>
#include <vector>

#include "harness/process/descriptor.hpp"

namespace kg::harness::native {
namespace {

/// Wide enough for a read of one row too many. It takes addresses, and no memory.
constexpr std::size_t kGuardWidth = 1 << 20;
/// NaN, like the bytes around any other input.
constexpr int kFiller = 0xff;

std::vector<const GuardedMemory*>& living_guards() {
  static std::vector<const GuardedMemory*> guards;
  return guards;
}

std::size_t rounded_up(std::size_t bytes, std::size_t unit) {
  return (bytes + unit - 1) / unit * unit;
}

std::byte* map_with_guard(std::size_t open_bytes) {
  void* memory =
      mmap(nullptr, open_bytes + kGuardWidth, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED || mprotect(memory, open_bytes, PROT_READ | PROT_WRITE) != 0) {
    throw_errno("cannot map memory for a tensor");
  }
  return static_cast<std::byte*>(std::memset(memory, kFiller, open_bytes));
}

}  // namespace

GuardedMemory::GuardedMemory(std::string name, std::size_t bytes, std::size_t alignment)
    : name_(std::move(name)),
      bytes_(bytes),
      open_bytes_(rounded_up(bytes, static_cast<std::size_t>(getpagesize()))),
      mapping_(map_with_guard(open_bytes_)),
      data_(mapping_ + open_bytes_ - rounded_up(bytes, alignment)) {
  living_guards().push_back(this);
}

GuardedMemory::~GuardedMemory() {
  std::erase(living_guards(), this);
  munmap(mapping_, open_bytes_ + kGuardWidth);
}

bool GuardedMemory::is_overrun() const {
  return std::any_of(data_ + bytes_, mapping_ + open_bytes_,
                     [](std::byte byte) { return byte != std::byte{kFiller}; });
}

const GuardedMemory* GuardedMemory::guarding(const void* address) {
  for (const GuardedMemory* memory : living_guards()) {
    const auto guard = std::bit_cast<std::uintptr_t>(memory->mapping_ + memory->open_bytes_);
    if (std::bit_cast<std::uintptr_t>(address) - guard < kGuardWidth) return memory;
  }
  return nullptr;
}

}  // namespace kg::harness::native
