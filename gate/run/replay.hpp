#pragma once

#include "gate/request/request.hpp"

namespace kg::run {

/// The command of the same revisions, config and seed, narrowed to one kernel.
std::string replay_command(const Request& request, const std::string& kernel, std::uint64_t seed,
                           bool timed);

}  // namespace kg::run
