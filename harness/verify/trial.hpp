#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/expression.hpp"
#include "harness/tensors/generate.hpp"

namespace kg::harness {

/// A recipe for one call's inputs. The same recipe always gives the same values.
struct Trial {
  Sizes sizes;
  std::uint64_t seed = 0;
  /// Taken in turn by the inputs whose values are free.
  std::vector<Distribution> distributions{Distribution{}};
  /// If set, the one input that `distributions` and `change` apply to.
  std::string only;

  enum class Layout { declared, transposed, strided };
  Layout layout = Layout::declared;

  /// Done to the values afterwards.
  enum class Change { none, redrawn, partly_redrawn, reversed };
  Change change = Change::none;

  /// The byte that fills head's fresh memory.
  std::optional<std::uint8_t> poison;
  /// Added to the seed of the kernel's own random numbers.
  std::uint64_t repeat = 0;
};

/// `batch=2, seq=33`
std::string describe(const Sizes& sizes);
/// The values and the layout, in words.
std::string describe_values(const Trial& trial);

}  // namespace kg::harness
