#pragma once

#include <span>

namespace kg::cli {

/// Runs the subcommand that the program's arguments name, and gives its exit code.
int dispatch(std::span<char*> line);

}  // namespace kg::cli
