#include "kernels.hpp"

#include <algorithm>
#include <array>
#include <numeric>
#include <vector>

namespace {

using Data = std::span<const std::uint32_t>;
using Spare = std::span<std::uint32_t>;

/// The one size at which hash() does more passes than it is asked to.
constexpr std::size_t kSlowedSize = 1024;
constexpr int kExtraPasses = 0;

template <typename Pass>
std::uint64_t repeat(int passes, const Pass& pass) {
  std::uint64_t total = 0;
  for (; passes > 0; --passes) {
    total += static_cast<std::uint64_t>(pass(total));
    asm volatile("" ::: "memory");
  }
  return total;
}

}  // namespace

std::uint64_t sum(Data data, Spare, int passes) {
  return repeat(passes, [&](auto) { return std::accumulate(data.begin(), data.end(), 0U); });
}

std::uint64_t dot(Data data, Spare, int passes) {
  return repeat(passes, [&](auto) {
    double total = 0;
    for (const std::uint32_t value : data) total += 1e-9 * value * value;
    return total;
  });
}

std::uint64_t copy(Data data, Spare spare, int passes) {
  return repeat(passes, [&](auto) { return std::ranges::copy(data, spare.begin()).out[-1]; });
}

std::uint64_t prefix(Data data, Spare spare, int passes) {
  return repeat(
      passes, [&](auto) { return std::partial_sum(data.begin(), data.end(), spare.begin())[-1]; });
}

std::uint64_t histogram(Data data, Spare, int passes) {
  return repeat(passes, [&](auto total) {
    std::array<int, 256> counts{};
    for (const std::uint32_t value : data) ++counts[value % 256];
    return counts[total % 256];
  });
}

std::uint64_t hash(Data data, Spare, int passes) {
  return repeat(passes + (data.size() == kSlowedSize ? kExtraPasses : 0), [&](auto state) {
    for (const std::uint32_t value : data) state = (state ^ value) * 1099511628211;
    return state;
  });
}

std::uint64_t search(Data data, Spare, int passes) {
  return repeat(passes, [&](auto) { return std::ranges::find(data, data.back()) - data.begin(); });
}

std::uint64_t sort(Data data, Spare spare, int passes) {
  return repeat(passes, [&](auto) {
    const Spare part = spare.first(data.size() / 16);
    std::ranges::copy(data.first(part.size()), part.begin());
    std::ranges::sort(part);
    return part.front();
  });
}

std::uint64_t gather(Data data, Spare, int passes) {
  return repeat(passes, [&](auto total) {
    for (const std::uint32_t value : data) total += data[value % data.size()];
    return total;
  });
}

std::uint64_t allocate(Data data, Spare, int passes) {
  return repeat(passes, [&](auto) {
    std::vector<std::vector<std::uint32_t>> rows;
    for (const std::uint32_t value : data.first(data.size() / 32))
      rows.emplace_back(value % 32 + 1);
    return rows.back().size();
  });
}
