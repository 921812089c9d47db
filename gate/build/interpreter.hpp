#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

#include "harness/model/vocabulary.hpp"

namespace kg::build {

/// The folder that holds the workers.
std::filesystem::path library_folder();

/// The interpreter that `python:` names: a program on PATH, or a path from the first of `folders`
/// that has it. With no name: $KERNELGATE_PYTHON, python3 on PATH if it has the framework, or the
/// one that the gate was built with. Empty if there is none.
std::filesystem::path find_interpreter(const std::string& name,
                                       const std::vector<std::filesystem::path>& folders,
                                       std::optional<harness::Framework> framework = {});

}  // namespace kg::build
