#pragma once

#include <cstddef>

#include "harness/model/vocabulary.hpp"

namespace kg::harness {

/// Copies consecutive elements, and converts them as torch's `copy_` does.
void convert_elements(void* into, DType into_type, const void* from, DType from_type,
                      std::size_t count);

}  // namespace kg::harness
