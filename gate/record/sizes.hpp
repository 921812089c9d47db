#pragma once

#include "gate/record/choose.hpp"

namespace kg::record {

/// A size, as a config spells it: `factor * name + offset`.
struct Size {
  std::string name;
  std::int64_t factor = 1;
  std::int64_t offset = 0;

  [[nodiscard]] std::string text() const;
};

/// Names for the lengths and whole numbers of one case. What has none stays a number.
struct NamedSizes {
  /// By the tensor and its axis, or by the number and 0. They point into the choice.
  std::map<std::pair<const Seen*, std::size_t>, Size> sizes;
  /// In order of appearance.
  std::vector<std::pair<std::string, std::int64_t>> dims;
};

/// One for each case that is kept. Sizes that were equal in every call, or in one proportion or
/// one apart while they varied, share a name.
std::vector<NamedSizes> name_sizes(const Choice& choice);

}  // namespace kg::record
