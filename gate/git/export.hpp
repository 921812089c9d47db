#pragma once

#include <filesystem>
#include <string>
#include <vector>

#include <map>
#include "gate/git/glob.hpp"
#include "gate/git/repository.hpp"

/// An export's files in Git LFS are as the checkout has them: filled in if they are there, and else
/// pointers, unless the `needed` patterns match them. An export that throws leaves no folder.
namespace kg::git {

/// The files that were left as pointers, each with the id of its content.
using Pointers = std::map<std::string, std::string>;

/// Writes a commit's files into `into`, submodules included. The repository only gains objects.
Pointers export_commit(const Repository& repository, const std::string& commit,
                       const std::filesystem::path& into, const std::vector<Patterns>& needed = {});

/// Copies the checkout's files as they are now, with the untracked ones that are not ignored, and
/// those that a sparse checkout leaves out.
Pointers export_working_tree(const Repository& repository, const std::filesystem::path& into,
                             const std::vector<Patterns>& needed = {});

/// Git's blob id of each file, which need not be in any repository.
std::vector<std::string> hash_files(const std::filesystem::path& folder,
                                    const std::vector<std::string>& files);

}  // namespace kg::git
