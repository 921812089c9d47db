#include "harness/workers/native/queue.hpp"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <stdexcept>

namespace kg::harness::native {
namespace {

/// `move` is pread or pwrite, either of which may stop short.
template <typename Move>
void move_queued(Move move, int file, std::span<std::byte> inputs, const Queued& queued) {
  if (queued.to > inputs.size() || queued.bytes > inputs.size() - queued.to) {
    throw std::out_of_range("a call's inputs lie beyond their region");
  }
  for (std::size_t done = 0; done < queued.bytes;) {
    const ssize_t moved = move(file, &inputs[queued.to + done], queued.bytes - done,
                               static_cast<off_t>(queued.from + done));
    if (moved == 0) throw std::out_of_range("a call's inputs lie beyond the queue's end");
    if (moved < 0 && errno != EINTR) throw_errno("the queue of inputs");
    if (moved > 0) done += static_cast<std::size_t>(moved);
  }
}

}  // namespace

InputQueue::InputQueue(const Descriptor& file, std::span<std::byte> inputs)
    : file_(fcntl(file.get(), F_DUPFD_CLOEXEC, 0), "the queue of inputs"), inputs_(inputs) {}

void InputQueue::take(const Queued& queued) const {
  move_queued(pread, file_.get(), inputs_, queued);
}

void InputQueue::put_back(const Queued& queued) const {
  move_queued(pwrite, file_.get(), inputs_, queued);
}

}  // namespace kg::harness::native
