#pragma once

#include <optional>
#include <string>
#include <vector>

#include "harness/model/expression.hpp"
#include "harness/tensors/calls.hpp"

namespace kg::harness {

/// One value, written over a part of an input.
struct Patch {
  enum class Part { everywhere, first_half_of_rows, last_half_of_rows, last_slice };
  double value = 0;
  Part part = Part::everywhere;
  /// For `last_slice`.
  std::size_t axis = 0;
};

/// A recipe for one call's inputs. The same recipe always gives the same values.
struct Trial {
  Sizes sizes;
  std::uint64_t seed = 0;
  /// Taken in turn by the inputs whose values are free.
  std::vector<Distribution> distributions{Distribution{}};
  /// If set, the one input that `distributions`, `layout`, `patch` and `change` apply to.
  std::string only;

  enum class Layout {
    declared,
    transposed,
    strided,
    row_gaps,
    offset,
    unaligned,
    channels_last,
    far
  };
  Layout layout = Layout::declared;
  /// Only a native kernel's worker can see to it.
  Guard guard = Guard::none;
  std::optional<Patch> patch;
  /// Every second item along the first axis is this many times as large.
  double item_contrast = 1;
  /// A `seen_range` gives way to its natural bounds.
  bool beyond_seen = false;
  /// As in Inputs.
  bool exact_ties = false;

  Context context = Context::plain;
  /// The values of `only` are the same all along this axis.
  std::optional<std::size_t> repeated_axis;
  /// The input that gets the values of `only`.
  std::string twin;

  /// Done to the values afterwards.
  enum class Change { none, redrawn, zeroed, halved, partly_redrawn, reversed };
  Change change = Change::none;

  /// The byte that fills head's fresh memory.
  std::optional<std::uint8_t> poison;
  /// Added to the seed of the kernel's own random numbers.
  std::uint64_t repeat = 0;
  IncomingGradient::Layout gradient_layout = IncomingGradient::Layout::dense;
  bool second_backward = false;

  /// Calls that come first, on the same module.
  std::vector<Trial> earlier;
  /// Each call gets the arguments that the reference wrote in the one before it.
  bool carries_arguments = false;
  bool updates_weights = false;
  std::optional<bool> training;
  /// Weights that no seed changes stay as each side's constructor makes them.
  bool as_constructed = false;

  [[nodiscard]] bool applies_to(const std::string& name) const {
    return only.empty() || only == name;
  }
  [[nodiscard]] Distribution distribution_of(const std::string& name, std::size_t turn) const {
    return applies_to(name) ? distributions[turn % distributions.size()] : Distribution{};
  }
};

/// What one call took on a trial that agreed. It may be far off, and decides nothing.
struct TrialTime {
  Trial trial;
  double head_ns = 0;
  /// Nothing where the reference is other code than base.
  std::optional<double> base_ns;
};

/// `batch=2, seq=33`
std::string describe(const Sizes& sizes);
/// All but the sizes and the earlier calls, in words.
std::string describe_values(const Trial& trial);

}  // namespace kg::harness
