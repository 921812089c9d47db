#pragma once

#include "gate/record/calls.hpp"

/// Other indices and labels than a test's few, since the checks never change stored values.
namespace kg::record {

inline constexpr std::int64_t kMostVariedIntegers = 4096;

/// Each has a word for what was done. Values stay within those seen, and sorted ones stay sorted.
/// A tensor gets more or fewer only along with all that share its length.
std::vector<std::pair<std::string, std::vector<Seen>>> with_other_integers(
    const std::vector<Seen>& arguments);

/// Every other one, of the first tensor that can do with fewer.
std::optional<std::vector<Seen>> with_half_the_integers(const std::vector<Seen>& arguments);

/// Makes these its data. There must be some.
void store_values(SeenTensor& tensor, const Lengths& values);

}  // namespace kg::record
