#include "harness/process/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <stdexcept>

#include "harness/process/machine.hpp"

namespace kg::harness {

SharedMemory::SharedMemory() : size_(usable_memory()) {
  rlimit file_size{};
  if (getrlimit(RLIMIT_FSIZE, &file_size) == 0) size_ = std::min(size_, file_size.rlim_cur);
  // The gate maps about eight of these at a time.
  constexpr std::size_t kPartsOfAddressSpace = 16;
  rlimit space{};
  if (getrlimit(RLIMIT_AS, &space) == 0)
    size_ = std::min(size_, space.rlim_cur / kPartsOfAddressSpace);
}

void SharedMemory::open() const {
  if (mapping_) return;
  file_ = Descriptor(memfd_create("kernelgate-tensors", MFD_CLOEXEC | MFD_ALLOW_SEALING),
                     "memfd_create");
  const int file = file_.get();
  if (ftruncate(file, static_cast<off_t>(size_)) != 0) throw_errno("ftruncate");
  // A worker that shrank the file would crash the judge on its next read.
  fcntl(file, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL);
  void* address = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file, 0);
  if (address == MAP_FAILED) throw_errno("cannot map shared memory (is `ulimit -v` set?)");
  mapping_.reset(static_cast<std::byte*>(address),
                 [size = size_](std::byte* start) { munmap(start, size); });
}

int SharedMemory::fd() const {
  open();
  return file_.get();
}

std::shared_ptr<std::byte> SharedMemory::at(std::size_t offset, std::size_t bytes) const {
  if (offset > size_ || bytes > size_ - offset) {
    throw std::out_of_range(
        "the tensors of one call do not fit in this machine's memory, or in its `ulimit`");
  }
  open();
  return {mapping_, mapping_.get() + offset};
}

void SharedMemory::release() const {
  if (!mapping_) return;
  fallocate(fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(size_));
}

void SharedMemory::close() {
  release();
  mapping_.reset();
  file_ = Descriptor();
}

}  // namespace kg::harness
