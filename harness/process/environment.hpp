#pragma once

#include <map>
#include <string>

namespace kg::harness {

using Environment = std::map<std::string, std::string>;

Environment current_environment();

/// The variable's value, or empty.
std::string variable(const char* name);

/// What a change's own code may see: nothing named like a credential, no address with a password
/// in it, no copy of either under another name, and none of the CI service's own variables.
Environment without_secrets(const Environment& environment);

}  // namespace kg::harness
