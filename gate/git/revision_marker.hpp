#pragma once

#include "gate/git/repository.hpp"

namespace kg::git {

/// Makes an exported tree a repository at `commit`, so that its build can run `git describe`. It
/// borrows the objects and the tags, and has no remote, credential or hook. An empty `commit`
/// stands for the checkout's HEAD.
void mark_revision(const Repository& source, const std::string& commit,
                   const std::filesystem::path& tree);

}  // namespace kg::git
