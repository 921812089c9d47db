#pragma once

#include <string_view>

namespace kg::harness {

/// What sort of work an op or a device kernel does, going by its name: `matmul`, `elementwise`...
std::string_view kind_of_op(std::string_view name);

}  // namespace kg::harness
