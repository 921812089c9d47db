#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include "gate/git/repository.hpp"

namespace kg::git {

/// Writes a commit's files into `into`, submodules included. The repository stays as it is.
void export_commit(const Repository& repository, const std::string& commit,
                   const std::filesystem::path& into);

/// Copies the checkout's files as they are now, with the untracked ones that are not ignored.
void export_working_tree(const Repository& repository, const std::filesystem::path& into);

/// Whether any file that the pathspecs match differs. An empty `head` is the working tree.
bool differs(const Repository& repository, const std::string& base, const std::string& head,
             const std::vector<std::string>& pathspecs);

/// The files that differ, and in a working tree also those that were only touched. An empty `head`
/// is the working tree.
std::vector<std::string> changed_files(const Repository& repository, const std::string& base,
                                       const std::string& head);

/// Git's blob id of each file, which need not be in any repository.
std::vector<std::string> hash_files(const std::filesystem::path& folder,
                                    const std::vector<std::string>& files);

}  // namespace kg::git
