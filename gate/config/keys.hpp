#pragma once

#include <string>
#include <vector>

/// The keys that each kind of map may have. A test holds kernelgate.schema.json to these.
namespace kg::config::keys {

using Keys = std::vector<std::string>;

/// For the top level or for one kernel.
const Keys& settings();
const Keys& top_level();
const Keys& kernel();
const Keys& suite();
const Keys& named_case();
const Keys& dim();
const Keys& tensor();
const Keys& tolerance();
const Keys& compile();
const Keys& cost();

}  // namespace kg::config::keys
