#pragma once

#include <string>

#include "harness/model/fault.hpp"

namespace kg::run {

/// With a subject, which is no side unless the fault is that side's.
std::string sentence_of(const harness::Fault& fault);

/// Whether two sides' faults are the same but for their trees' paths, and numbers in their logs.
bool are_alike(const harness::Fault& one, const harness::Fault& other);

}  // namespace kg::run
