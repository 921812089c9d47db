#include "harness/tensors/bulk.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <future>
#include <thread>
#include <vector>

namespace kg::harness {

void for_each_piece(std::size_t size, const std::function<void(std::size_t, std::size_t)>& work) {
  constexpr std::size_t kPiece = 1 << 19;
  static const std::size_t most_threads = std::clamp(std::thread::hardware_concurrency(), 1U, 8U);
  std::atomic<std::size_t> next = 0;
  const auto take_pieces = [&] {
    for (std::size_t start = next.fetch_add(kPiece); start < size; start = next.fetch_add(kPiece)) {
      work(start, std::min(kPiece, size - start));
    }
  };
  std::vector<std::future<void>> helpers;
  while (helpers.size() + 1 < std::min(most_threads, size / kPiece)) {
    helpers.push_back(std::async(take_pieces));
  }
  take_pieces();
  for (std::future<void>& helper : helpers) helper.get();
}

void copy_bytes(std::byte* into, const std::byte* from, std::size_t size) {
  for_each_piece(size, [&](std::size_t start, std::size_t count) {
    std::memcpy(into + start, from + start, count);
  });
}

bool same_bytes(const std::byte* left, const std::byte* right, std::size_t size) {
  std::atomic<bool> same = true;
  for_each_piece(size, [&](std::size_t start, std::size_t count) {
    if (same && std::memcmp(left + start, right + start, count) != 0) same = false;
  });
  return same;
}

}  // namespace kg::harness
