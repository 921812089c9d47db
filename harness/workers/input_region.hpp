#pragma once

#include <span>
#include <vector>

#include "harness/process/shared_memory.hpp"
#include "harness/workers/calls.hpp"

namespace kg::harness {

/// The shared memory from which every worker reads its inputs. Both sides thus read the very same
/// pages. It is written only while all workers are frozen.
class InputRegion {
 public:
  [[nodiscard]] int fd() const { return memory_.fd(); }

  /// Lays the tensors out in order, unless they lie there unchanged already. Gives their offsets.
  std::vector<std::size_t> stage(const std::vector<Tensor>& tensors);

  struct Change {
    std::optional<Tensor> written;
    bool overran = false;
  };
  /// What became of each staged tensor.
  std::vector<Change> inspect();
  /// Notes that nobody looked, so that the next stage() writes afresh.
  void spoil() { staged_.clear(); }
  void release();

 private:
  SharedMemory memory_;
  std::vector<Tensor> staged_;
  std::vector<std::size_t> offsets_;
};

}  // namespace kg::harness
