#pragma once

#include <cstdint>
#include <vector>

#include "gate/config/config.hpp"
#include "gate/config/node.hpp"

namespace kg::config {

/// What the top level hands down to each kernel.
struct Settings {
  Kernel kernel{.runtimes = {harness::Runtime::pytorch_eager}, .dtypes = {harness::DType::float32}};
  /// Empty where the config gives none.
  std::vector<std::int64_t> batch_sizes;
};

/// Applies those keys of `map` that are settings.
void apply_settings(const Node& map, Settings& settings);
/// The top level's keys on changed code that never ran.
void apply_coverage(const Node& root, Config& config);

}  // namespace kg::config
