#pragma once

#include <cstddef>
#include <memory>

#include "harness/process/descriptor.hpp"

namespace kg::harness {

/// Memory that a worker maps too. It is as large as the machine's, and costs only the pages that
/// are touched, so it never has to grow. A memfd, since a container's /dev/shm holds 64 MB.
class SharedMemory {
 public:
  SharedMemory();

  [[nodiscard]] int fd() const;
  [[nodiscard]] std::size_t size() const { return size_; }
  /// Keeps the mapping alive. Throws if the bytes lie outside it.
  [[nodiscard]] std::shared_ptr<std::byte> at(std::size_t offset, std::size_t bytes) const;
  /// Gives the touched pages back. They then read as zeros.
  void release() const;
  /// Also gives back the descriptor and the address space. The next use opens other memory, so no
  /// worker may still have this.
  void close();
  /// Any use does this too.
  void open() const;

 private:
  std::size_t size_;
  mutable Descriptor file_;
  mutable std::shared_ptr<std::byte> mapping_;
};

}  // namespace kg::harness
