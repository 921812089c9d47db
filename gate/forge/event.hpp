#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "gate/forge/site.hpp"

namespace kg::forge {

/// What started this CI job. Each commit is a full id, or empty.
struct Event {
  enum class Kind {
    /// Not in CI.
    none,
    /// On GitHub or Gitea; `base` is the target branch's tip when the event was made.
    pull_request,
    /// A merge queue's entry or a GitLab merge request; `base` is the commit to compare with.
    given_base,
    merge_train,
    /// `base` is the old tip, and empty for a new ref.
    push,
    deletion,
    /// `workflow_run`: it follows another job, and can only post.
    follow_up,
    /// Started by hand or by a schedule.
    other,
  };

  Kind kind = Kind::none;
  /// The service's own name for it.
  std::string name;
  Site site;
  /// The commit that gets the verdict.
  std::string head;
  std::string base;
  std::string head_branch;
  std::string base_branch;
  std::string default_branch;
  /// The service vouches that a push kept the old tip in its history.
  bool fast_forward = false;
  /// The pull or merge request, or 0.
  std::int64_t pull = 0;
  /// In a merge queue: the pull request that the entry is for. It gets no comment.
  std::int64_t queued_pull = 0;
  /// Where the merge request lives, if not in `site.project`.
  std::string pull_project;
  bool from_fork = false;
  std::vector<std::string> labels;
  std::string run_url;
  /// Where a Gitea of version 1.26 or later has that page.
  std::string newer_run_url;
  /// Unless KERNELGATE_STATUS is `false`.
  bool wants_status = true;
  /// GitLab's.
  std::int64_t pipeline = 0;
  std::int64_t job = 0;
  std::string job_name;
};

/// Throws UsageError under `pull_request_target`, and for an event file that cannot be read.
Event read_event(const harness::Environment& environment = harness::current_environment());

/// Throws UsageError under `pull_request_target`.
void refuse_unsafe_trigger(
    const harness::Environment& environment = harness::current_environment());

/// A full SHA-1 or SHA-256 id, other than the zeros that stand for none.
bool is_commit_id(const std::string& text);

}  // namespace kg::forge
