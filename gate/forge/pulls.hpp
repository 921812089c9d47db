#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "gate/forge/api.hpp"
#include "gate/forge/comment.hpp"
#include "gate/forge/event.hpp"

/// Pull requests, which GitLab calls merge requests. Everything here throws ApiError.
namespace kg::forge {

/// The most that a description may hold, on any forge.
inline constexpr std::size_t kMaxDescriptionBytes = 65'535;

struct Proposal {
  /// Already pushed.
  std::string branch;
  /// Empty: the project's default branch.
  std::string target;
  std::string title;
  /// Markdown, of kMaxDescriptionBytes at most. Others' text in it must have gone through
  /// gate/render/markdown_text.hpp.
  std::string description;
};

struct Pull {
  std::int64_t number = 0;
  std::string url;
};

/// Where one is open for these branches already, gives that one.
Pull open_pull(const Site& site, const Proposal& proposal);

/// The open pull request whose head is the event's commit, or 0. A `workflow_run` event does not
/// name a fork's.
std::int64_t open_pull_at(Api& api, const Event& event);

std::vector<std::string> labels_of(Api& api, std::int64_t pull);

struct MergedPull {
  Pull pull;
  /// Empty if the gate left no comment there.
  std::vector<PostedSpeedup> speedups;
};

/// The pull request whose merge brought `commit` in, with what its check had posted.
/// None for a direct push, and where the site has no address or token.
std::optional<MergedPull> merged_pull(const Site& site, const std::string& commit,
                                      const std::string& check_name = "kernelgate");

}  // namespace kg::forge
