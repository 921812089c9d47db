#pragma once

#include "harness/workers/worker.hpp"

namespace kg::harness {

/// The files of the side's tree that a worker has loaded, relative to the tree. Throws Fault if a
/// module or shared library of the project came from anywhere else: an editable install or
/// PYTHONPATH can make both sides load one checkout, and every change then passes.
std::vector<std::string> project_files(const BuiltTree& site, const Status& status,
                                       const std::vector<std::filesystem::path>& libraries,
                                       const std::filesystem::path& gates_own);

}  // namespace kg::harness
