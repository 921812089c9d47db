#include "harness/process/shared_memory.hpp"

#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <stdexcept>

#include "harness/process/machine.hpp"

namespace kg::harness {

SharedMemory::SharedMemory()
    : file_(memfd_create("kernelgate-tensors", MFD_CLOEXEC | MFD_ALLOW_SEALING), "memfd_create"),
      size_(usable_memory()) {
  if (ftruncate(fd(), static_cast<off_t>(size_)) != 0) throw_errno("ftruncate");
  // A worker that shrank the file would crash the judge on its next read.
  fcntl(fd(), F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL);
  void* address = mmap(nullptr, size_, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, fd(), 0);
  if (address == MAP_FAILED) throw_errno("cannot map shared memory (is `ulimit -v` set?)");
  mapping_.reset(static_cast<std::byte*>(address),
                 [size = size_](std::byte* start) { munmap(start, size); });
}

std::shared_ptr<std::byte> SharedMemory::at(std::size_t offset, std::size_t bytes) const {
  if (offset > size_ || bytes > size_ - offset) {
    throw std::out_of_range("the tensors of one call do not fit in this machine's memory");
  }
  return {mapping_, mapping_.get() + offset};
}

void SharedMemory::release() const {
  fallocate(fd(), FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, 0, static_cast<off_t>(size_));
}

}  // namespace kg::harness
