#pragma once

#include "harness/tensors/generate.hpp"

/// Moves each value by about a rounding, up or down. The directions are not random: for any two
/// values, some nudge of all_nudges() raises the first and lowers the second. So every tie is
/// broken both ways, whether it is between equal scores or in the ratio of a value to its row's
/// largest.
namespace kg::harness {

struct Nudge {
  /// What picks a value's direction: nothing, a bit of its position, or a bit of its size.
  enum class By { nothing, position, size };
  By by = By::nothing;
  int bit = 0;
  bool mirrored = false;
};

/// For inputs that hold this many values in all.
std::vector<Nudge> all_nudges(std::int64_t count);

/// The share of its size by which a nudge moves a value.
double nudge_step(DType dtype);

/// `first` is the position of its first value among all inputs. `usual` is the size of its values
/// on ordinary inputs: where that is not zero, values far below it move by a rounding of it.
Tensor nudged(const Tensor& tensor, const Nudge& nudge, const ValueConstraints& constraints = {},
              std::int64_t first = 0, double usual = 0);

}  // namespace kg::harness
