#pragma once

#include "gate/support/progress.hpp"
#include "gate/workflows/gate.hpp"

namespace kg::workflows {

/// The gate, with kernels for the calls that the request's or the config's `calls_from` makes of
/// the changed functions. Without one it is `gate` alone. Its warnings name each changed function
/// that no kernel stands for.
report::Report gate_with_calls(run::Request request, const Gate& gate, Progress& progress);

}  // namespace kg::workflows
