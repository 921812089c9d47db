#pragma once

#include <span>
#include <vector>

#include "harness/process/shared_memory.hpp"
#include "harness/tensors/calls.hpp"

namespace kg::harness {

/// The shared memory from which every worker reads its inputs. Both sides thus read the very same
/// pages. It is written only while all workers are frozen.
///
/// The inputs of a block of calls wait in a queue that no worker maps. Each call's are read in just
/// before it, over the last one's, so that no call can reach a later call's inputs.
class InputRegion {
 public:
  /// Its files are made at their first use, which two threads must not share.
  void open() const {
    memory_.open();
    queue_.open();
  }
  [[nodiscard]] int fd() const { return memory_.fd(); }
  [[nodiscard]] int queue_fd() const { return queue_.fd(); }

  /// The bytes that a worker moves from the queue to the region before a call, and back after it.
  struct Queued {
    std::size_t from = 0;
    std::size_t to = 0;
    std::size_t bytes = 0;
  };
  struct Placement {
    /// Where a worker finds each tensor's first element.
    std::vector<std::size_t> offsets;
    /// One for each turn.
    std::vector<Queued> queued;
  };
  struct Item {
    Tensor tensor;
    /// As in Argument.
    std::int64_t lead = 0;
    Shape far_strides;
    /// The call for which it waits in the queue. Items without one come first, and stay in place.
    std::optional<std::size_t> turn;
    std::int64_t skipped_rows = 0;
  };
  /// Lays the tensors out in order, unless they lie there unchanged already. Throws Unsuitable.
  const Placement& stage(const std::vector<Item>& items, std::size_t turns = 0);

  struct Change {
    std::optional<Tensor> written;
    bool overran = false;
    /// As in Outcome.
    bool swept = false;
  };
  /// What became of each staged tensor.
  std::vector<Change> inspect();
  /// Notes that nobody looked, so that the next stage() writes afresh.
  void spoil() { staged_.clear(); }
  void release();

 private:
  SharedMemory memory_;
  SharedMemory queue_;
  std::vector<Item> staged_;
  /// The staged copies.
  std::vector<Tensor> copies_;
  Placement placement_;
};

}  // namespace kg::harness
