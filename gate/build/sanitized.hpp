#pragma once

#include "gate/build/workspace.hpp"

namespace kg::build {

/// A library's build, run once more in a tree of its own with AddressSanitizer and
/// UndefinedBehaviorSanitizer added to each call of GCC or Clang. Throws Fault, whose words say why
/// there is none.
harness::SanitizedTree build_sanitized(Workspace& workspace, harness::Side side,
                                       harness::Location location,
                                       const harness::RunSettings& settings);

}  // namespace kg::build
