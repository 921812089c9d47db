#pragma once

#include <string>
#include <vector>

#include "gate/forge/event.hpp"
#include "gate/report/report.hpp"

namespace kg::forge {

struct PostSettings {
  /// `on_failure` still updates an earlier comment, so that no stale failure stays on the page.
  enum class Comment { always, on_failure, never };
  Comment comment = Comment::always;
  std::string check_name = "kernelgate";
};

/// A harmless line each.
struct Posted {
  std::vector<std::string> done;
  /// What failed, why, and the mend.
  std::vector<std::string> problems;
};

/// Marks the event's commit with the verdict and comments on its pull request. Nothing in the
/// report decides where it goes. One part's failure does not stop the next, and is not thrown. A
/// shard's verdict is not the run's, so it gets a check of its own name and no comment.
Posted post(const report::Report& report, const Event& event, const PostSettings& settings);

}  // namespace kg::forge
