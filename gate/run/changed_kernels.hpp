#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/request/request.hpp"
#include "gate/support/progress.hpp"

namespace kg::run {

/// The selected kernels that may differ between the request's two commits. One with `paths` or a
/// `build` is always listed, for check() to decide. Any other is left out if its config and every
/// file that it loads while being verified are the same on both sides.
/// None where the configs do not say, and then check() knows best.
std::optional<std::vector<std::string>> changed_kernels(const Request& request, Progress& progress);

}  // namespace kg::run
