#pragma once

#include <functional>

#include "gate/request/request.hpp"

/// Commands that run the gate several times. Each is handed it, and so runs under test with a fake.
namespace kg::workflows {

/// run::check(), with whatever shows its progress.
using Gate = std::function<report::Report(const run::Request&)>;

}  // namespace kg::workflows
