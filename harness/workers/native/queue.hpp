#pragma once

#include <cstddef>
#include <span>

#include "harness/process/descriptor.hpp"

namespace kg::harness::native {

/// The place of one call's inputs in the queue, and in the region where the kernel reads them.
struct Queued {
  std::size_t from = 0;
  std::size_t to = 0;
  std::size_t bytes = 0;
};

/// The file in which the inputs of a block wait. It is never mapped, so that a call cannot see a
/// later call's inputs.
class InputQueue {
 public:
  InputQueue(const Descriptor& file, std::span<std::byte> inputs);

  void take(const Queued& queued) const;
  /// With whatever the kernel has written to them.
  void put_back(const Queued& queued) const;

 private:
  Descriptor file_;
  std::span<std::byte> inputs_;
};

}  // namespace kg::harness::native
