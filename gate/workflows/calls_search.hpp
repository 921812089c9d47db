#pragma once

#include "gate/record/cover.hpp"
#include "gate/run/configs.hpp"

namespace kg::workflows {

/// What came of watching the command on base.
struct CallsFound {
  record::Cover cover;
  /// The command's interpreter, and the project's folders that it imported from.
  std::string python;
  std::vector<std::string> python_path;
  std::vector<report::Warning> warnings;
  /// Set where the command could not say which calls there are.
  std::optional<report::Finding> error;
};

/// `configs` has base's. Throws if base does not build.
CallsFound search_calls(const run::Request& request, const run::Configs& configs,
                        Progress& progress);

}  // namespace kg::workflows
