#pragma once

#include <filesystem>
#include <string>

#include "gate/git/objects.hpp"

/// Git LFS, which commits a short pointer in place of a file.
namespace kg::git {

/// The id of the content that the file points to. Empty if it is no pointer.
std::string pointer_in(const std::filesystem::path& file);

/// Where the clone keeps the contents that it has.
std::filesystem::path contents_folder(const ObjectStore& store);

/// Replaces a pointer with its content, if the folder has that. It takes no git-lfs.
bool fill_from(const std::filesystem::path& contents, const std::filesystem::path& pointer);

}  // namespace kg::git
