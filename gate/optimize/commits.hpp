#pragma once

#include <optional>
#include <string>
#include <vector>

#include "gate/git/repository.hpp"

/// Git's plumbing: nothing here touches the checkout, the index or an existing branch.
namespace kg::optimize {

/// Names the run in the winner's commit message.
inline constexpr const char* kRunTrailer = "Kernelgate-Run";

/// `100644` or `100755`; nothing for a link, a folder or a missing file.
std::optional<std::string> plain_file_mode(const git::Repository& repository,
                                           const std::string& commit, const std::string& file);

struct Replacement {
  std::string parent;
  std::string file;
  std::string content;
  std::string message;
};

/// A child of the parent that differs in that one file. No ref leads to it.
std::string commit_replacement(const git::Repository& repository, const Replacement& replacement);

/// `optimize-N`, past every such branch here, on a known remote, and among `also_taken`.
std::string next_branch(const git::Repository& repository, std::vector<std::string> also_taken);

}  // namespace kg::optimize
