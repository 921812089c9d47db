#pragma once

#include "gate/request/request.hpp"

namespace kg::run {

/// Adds what the request's labels name to its accepts. Gives a warning for each that names no check
/// or none of these kernels: that is no error, since it may be meant for another job.
std::vector<report::Warning> take_labels(Request& request, const std::vector<std::string>& kernels);

}  // namespace kg::run
