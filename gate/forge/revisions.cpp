#include "gate/forge/revisions.hpp"

#include <fmt/format.h>

#include "gate/forge/remote.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"

namespace kg::forge {
namespace {

using Kind = Event::Kind;
using report::Revision;

void require_gateable(const Event& event) {
  if (event.kind == Kind::follow_up) {
    throw UsageError(
        "a workflow_run event has no base to compare with, and its job holds secrets. Gate under "
        "`on: pull_request`, and publish that report from here with `kernelgate post`");
  }
}

[[noreturn]] void lacks(const Event& event, const char* side) {
  throw UsageError(fmt::format("this {} event names no {} commit; give --{}",
                               plain_text(event.name), side, side));
}

std::string or_else(const std::string& text, const char* fallback) {
  return text.empty() ? fallback : text;
}

class BaseFinder {
 public:
  BaseFinder(const git::Repository& repository, const Event& event, std::string head)
      : repository_(repository),
        remote_(repository, event.site),
        event_(event),
        head_(std::move(head)),
        parents_(remote_.parents_of(head_)) {}

  [[nodiscard]] Revision find() const {
    switch (event_.kind) {
      case Kind::pull_request:
        return parents_.size() == 2 && parents_[1] == event_.head ? target(parents_[0])
                                                                  : fork_from_target();
      case Kind::given_base:
        return target(event_.base);
      case Kind::merge_train:
        // The first parent holds the merge requests that are queued ahead.
        return target(parents_.size() == 2 || (event_.base.empty() && !parents_.empty())
                          ? parents_[0]
                          : event_.base);
      case Kind::push:
        return before_push();
      default:
        if (auto fork = fork_from_default()) return *fork;
        return parent();
    }
  }

 private:
  [[nodiscard]] Revision target(const std::string& commit) const {
    if (commit.empty()) lacks(event_, "base");
    remote_.require(commit);
    return {or_else(event_.base_branch, "base"), commit};
  }

  /// Where head left `tip`'s history, unless head is part of that history.
  [[nodiscard]] std::optional<std::string> fork_from(const std::optional<std::string>& tip) const {
    auto fork = tip ? remote_.merge_base(*tip, head_) : std::nullopt;
    return fork == head_ ? std::nullopt : fork;
  }

  /// The event's `base` can be older than commits that head has since merged, so the branch's own
  /// tip comes first. That fails once the pull request is merged, as when an old job is run again.
  [[nodiscard]] Revision fork_from_target() const {
    if (const auto fork = fork_from(remote_.tip_of(event_.base_branch))) return target(*fork);
    const auto fork = remote_.merge_base(target(event_.base).commit, head_);
    if (!fork) throw UsageError("the pull request shares no history with its target; give --base");
    return target(*fork);
  }

  [[nodiscard]] std::optional<Revision> fork_from_default() const {
    std::string branch = event_.default_branch;
    if (branch.empty()) branch = repository_.default_branch().value_or("main");
    if (branch.starts_with("origin/")) branch.erase(0, branch.find('/') + 1);
    if (branch == event_.head_branch) return std::nullopt;
    const auto fork = fork_from(remote_.tip_of(branch));
    return fork ? std::optional(Revision{branch, *fork}) : std::nullopt;
  }

  [[nodiscard]] Revision before_push() const {
    Revision before{"before the push", event_.base};
    if (event_.fast_forward && !before.commit.empty()) {
      remote_.require(before.commit);
      return before;
    }
    const bool reachable = remote_.obtain(before.commit);
    const auto shared = reachable ? remote_.merge_base(before.commit, head_) : std::nullopt;
    if (shared == before.commit) return before;
    // A new or rewritten branch is gated whole: its old tip may have held the same fault.
    if (auto fork = fork_from_default()) return *fork;
    if (shared && shared != head_) return {"before the rewritten commits", *shared};
    return reachable ? before : parent();
  }

  [[nodiscard]] Revision parent() const {
    if (parents_.empty()) return {"empty tree", empty_commit()};
    remote_.require(parents_[0]);
    return {"parent commit", parents_[0]};
  }

  /// Always the same commit, on no branch.
  [[nodiscard]] std::string empty_commit() const {
    const std::string object =
        fmt::format("tree {0}\nauthor {1}\ncommitter {1}\n\nNothing\n",
                    repository_.line({"mktree"}), "kernelgate <kernelgate@localhost> 0 +0000");
    return repository_.line({"hash-object", "-t", "commit", "-w", "--stdin"}, {.input = object});
  }

  const git::Repository& repository_;
  Remote remote_;
  const Event& event_;
  std::string head_;
  std::vector<std::string> parents_;
};

}  // namespace

Revision head_of(const git::Repository& repository, const Event& event) {
  require_gateable(event);
  const Remote remote(repository, event.site);
  const std::string label = or_else(event.head_branch, "head");
  const auto checked_out = repository.find_commit("HEAD");
  if (event.head.empty()) {
    if (event.kind == Kind::pull_request || !checked_out) lacks(event, "head");
    return {label, *checked_out};
  }
  if (event.kind == Kind::pull_request && checked_out) {
    const std::vector<std::string> parents = remote.parents_of(*checked_out);
    if (parents.size() == 2 && parents[1] == event.head) return {label + ", merged", *checked_out};
  }
  remote.require(event.head);
  return {label, repository.commit(event.head)};
}

Revision base_of(const git::Repository& repository, const Event& event, const std::string& head) {
  require_gateable(event);
  return BaseFinder(repository, event, head).find();
}

}  // namespace kg::forge
