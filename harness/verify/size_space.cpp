#include "harness/verify/size_space.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>

namespace kg::harness {

std::int64_t SizeSpace::nearest(const std::string& name, std::int64_t wanted) const {
  const auto found = std::ranges::find(dims_, name, &Dim::name);
  const Dim dim = found != dims_.end() ? *found : Dim{};
  const std::int64_t declared_least = dim.min.value_or(name == kBatch ? 0 : 1);
  if (wanted == 0 && declared_least == 0 && !dim.power_of_two) return 0;
  const std::int64_t least = std::max<std::int64_t>(declared_least, 1);
  const std::int64_t most = dim.max.value_or(std::int64_t{1} << 53);
  wanted = std::clamp(wanted, least, std::max(least, most));

  const std::int64_t below = wanted / dim.multiple_of * dim.multiple_of;
  std::vector<std::int64_t> candidates{below, below + dim.multiple_of};
  if (dim.power_of_two) {
    candidates.clear();
    for (std::int64_t power = 1; power <= most; power *= 2) candidates.push_back(power);
  }
  std::erase_if(candidates, [&](std::int64_t size) {
    return size < least || size > most || size % dim.multiple_of != 0;
  });
  if (candidates.empty()) return dim.size;
  return std::ranges::min(candidates, {},
                          [&](std::int64_t size) { return std::abs(size - wanted); });
}

std::int64_t SizeSpace::step_of(const std::string& name) const {
  const auto found = std::ranges::find(dims_, name, &Dim::name);
  return found != dims_.end() ? found->multiple_of : 1;
}

Sizes SizeSpace::with(Sizes sizes, const std::string& name, std::int64_t wanted) const {
  sizes[name] = nearest(name, wanted);
  return sizes;
}

Sizes SizeSpace::capped(Sizes sizes, std::int64_t most) const {
  for (auto& [name, size] : sizes) size = std::min(size, nearest(name, most));
  return sizes;
}

Sizes SizeSpace::folded(Sizes sizes, const Sizes& small) const {
  constexpr std::int64_t kLeastTile = 16;
  for (auto& [name, size] : sizes) {
    const auto like = small.find(name);
    if (like == small.end()) continue;
    const auto tile = static_cast<std::int64_t>(
        std::bit_floor(static_cast<std::uint64_t>(std::max(like->second, kLeastTile))));
    if (size >= 2 * tile) size = std::min(size, nearest(name, tile + size % tile));
  }
  return sizes;
}

std::optional<Sizes> SizeSpace::halved(const Sizes& sizes, std::int64_t least) const {
  std::optional<Sizes> best;
  std::int64_t largest = 0;
  for (const auto& [name, size] : sizes) {
    const std::int64_t half = nearest(name, std::max(size / 2, least));
    if (half < size && size > largest) {
      largest = size;
      best = with(sizes, name, half);
    }
  }
  return best;
}

}  // namespace kg::harness
