#pragma once

#include <string>
#include <vector>

#include "gate/record/calls.hpp"

/// Single values, as a config spells them.
namespace kg::record {

/// YAML for this very text, in ASCII. It is quoted only where it must be.
std::string scalar(const std::string& text);
std::string quoted_scalar(const std::string& text);

/// A float as Python writes it, for YAML.
std::string real_scalar(const std::string& text);

/// `[low, high]`, in few digits and within the interval. One value alone cannot be drawn anew, so
/// it becomes the range from its half to itself, or [0, 1].
std::string float_range(Interval values);

/// Its values' interval, widened to 0, 1 or -1 where they seem to end there.
Interval with_natural_bounds(const SeenTensor& tensor);

/// As the nested lists of a data file. There must be some values.
std::string data_of(const Lengths& values, const Lengths& shape);

/// Makes it dense at its new shape, with its axes in the order that they had in memory.
void restride(SeenTensor& tensor);

/// Turns each object, tuple and named value into the map that the worker makes it from.
void mark_objects(std::vector<Seen>& values);

/// The same for a constructor's arguments, of which those that have no name become `$args`.
void mark_init(std::vector<Seen>& init);

/// Whether one range could serve for both, with no change in signs or in scale.
bool are_alike(Interval one, Interval two);

/// The entry `layout: ...` or `strides: [...]`, in terms of the `shape` as it is spelt. Both parts
/// are empty for a contiguous tensor, and for one whose elements overlap.
std::pair<std::string, std::string> layout_of(const SeenTensor& tensor,
                                              const std::vector<std::string>& shape);

}  // namespace kg::record
