#pragma once

#include "harness/workers/worker.hpp"

namespace kg::harness {

/// The files of the side's tree that a process has loaded, relative to the tree. Throws Fault if a
/// module, program or shared library of the project came from anywhere else: an editable install,
/// or a build that installs, can make both sides run one copy, and every change then passes.
std::vector<std::string> project_files(const BuiltTree& site, const Status& status,
                                       const std::vector<std::filesystem::path>& libraries,
                                       const std::filesystem::path& gates_own);

/// Whether any of its modules lies in the side's tree or private folders, installed there or not.
bool has_own_module(const BuiltTree& site, const Status& status);

/// For BuiltTree::changed_modules. `changed` are relative to `tree`.
std::map<std::string, std::string> modules_of(const std::vector<std::string>& changed,
                                              const std::filesystem::path& tree);

}  // namespace kg::harness
