#pragma once

#include "harness/model/kernel_spec.hpp"
#include "harness/targets/suite/reading.hpp"

namespace kg::harness {

/// A line for each leaf of `expected` that `actual` does not match, by the leaf's path.
std::map<std::string, std::string> result_differences(const std::vector<ResultLeaf>& expected,
                                                      const std::vector<ResultLeaf>& actual,
                                                      const RunSettings& settings);

}  // namespace kg::harness
