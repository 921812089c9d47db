#pragma once

#include <algorithm>
#include <tuple>

#include "gate/record/calls.hpp"

namespace kg::record {

/// How much `one` shows that `known` does not. Each part outweighs those after it.
inline std::tuple<Difference, std::size_t, std::size_t, std::size_t> news_in(
    const Evidence& one, const Evidence& known) {
  const auto beyond = [](const auto& own, const auto& others) {
    return static_cast<std::size_t>(
        std::ranges::count_if(own, [&](auto each) { return !others.contains(each); }));
  };
  return {one.difference > known.difference ? one.difference : Difference::none,
          beyond(one.edited, known.edited), beyond(one.lines, known.lines),
          beyond(one.reads, known.reads)};
}

inline bool is_news(const Evidence& one, const Evidence& known) {
  return news_in(one, known) != news_in({}, {});
}

/// Moves to the front each item that shows most beyond those before it, and gives their number.
/// The order is otherwise kept, and settles ties.
template <typename Item, typename EvidenceOf>
std::size_t put_telling_first(std::vector<Item>& items, const EvidenceOf& evidence_of) {
  std::vector<Evidence> all;
  all.reserve(items.size());
  for (const Item& item : items) all.push_back(evidence_of(item));
  Evidence known;
  for (std::ptrdiff_t count = 0;; ++count) {
    const auto best =
        std::ranges::max_element(all.begin() + count, all.end(), {},
                                 [&](const Evidence& each) { return news_in(each, known); });
    if (best == all.end() || !is_news(*best, known)) return static_cast<std::size_t>(count);
    known.include(*best);
    const auto item = items.begin() + (best - all.begin());
    std::rotate(items.begin() + count, item, item + 1);
    std::rotate(all.begin() + count, best, best + 1);
  }
}

}  // namespace kg::record
