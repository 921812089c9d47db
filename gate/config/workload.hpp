#pragma once

#include <cstdint>

#include "gate/config/node.hpp"
#include "harness/model/kernel_spec.hpp"

namespace kg::config {

/// Applies the `dims`, `generator`, `inputs`, `values` and `init` of a kernel or of one of its
/// cases. Each is merged by name into what the workload has. `home` is the kernel's entry.
void apply_workload(const Node& map, const harness::Symbol& home, harness::Workload& workload);

/// No inputs and no generator: the kernel's own file makes them.
bool is_kernelbench(const harness::Workload& workload);
/// Whether a batch size would change anything.
bool takes_batch(const harness::Workload& workload);
/// Whether the size keeps the dim's constraints.
bool allows(const harness::Dim& dim, std::int64_t size);

}  // namespace kg::config
