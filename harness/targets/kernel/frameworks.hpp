#pragma once

#include <optional>
#include <string>

#include "harness/model/kernel_spec.hpp"

namespace kg::harness {

/// What shows whose arrays a function takes, the surest first.
struct WrittenFor {
  /// By its config, or else by its annotations.
  std::optional<Framework> declared;
  /// By the libraries that its module uses.
  std::optional<Framework> suggested;
  /// That of the worker which loaded it.
  Framework given = Framework::torch;
};

/// The sides have the same callers, so head gets what base gets unless it declares otherwise.
PerSide<Framework> frameworks_for(const PerSide<WrittenFor>& sides, const RunSettings& settings);

/// What in the config only torch can do, if anything.
std::optional<std::string> needs_torch(const RunSettings& settings);
std::optional<std::string> needs_torch(const Workload& workload, DType dtype, Runtime runtime);

}  // namespace kg::harness
