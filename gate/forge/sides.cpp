#include "gate/forge/sides.hpp"

#include <fmt/format.h>

#include "gate/forge/pulls.hpp"
#include "gate/forge/revisions.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"

namespace kg::forge {
namespace {

report::Revision revision_named(const git::Repository& repository, const std::string& revision) {
  const Site site = site_from(harness::current_environment());
  // A CI job's clone seldom holds a commit that the workflow names by its id.
  const bool here = site.service != Service::none && Remote(repository, site).obtain(revision);
  return {here ? short_commit(revision) : revision, repository.commit(revision)};
}

report::Revision local_base(const git::Repository& repository, const std::string& tip) {
  if (!repository.find_commit(tip)) {
    throw UsageError("nothing is committed yet, so there is no base; commit the kernel first");
  }
  const auto branch = repository.default_branch();
  if (!branch) {
    throw UsageError("found no default branch (origin/HEAD, main or master); give --base");
  }
  const auto fork = split(repository.attempt({"merge-base", *branch, tip}).output, '\n');
  if (fork.empty()) {
    throw UsageError(fmt::format(
        "{} and {} share no history in this clone; give --base, or `git fetch --unshallow`",
        *branch, tip));
  }
  return {*branch, fork.front()};
}

std::vector<std::string> labels_in_force(const Event& event, const Say& say) {
  std::vector<std::string> labels = event.labels;
  // A merge queue's event has no labels, and an accepted change must get through the queue too.
  if (event.queued_pull != 0 && what_is_missing(event.site).empty()) {
    try {
      Api api(event.site);
      labels = labels_of(api, event.queued_pull);
    } catch (const ApiError& error) {
      say(
          fmt::format("warning: could not read the queued pull request's labels: {}. That takes "
                      "`pull-requests: read`",
                      error.what()));
    }
  }
  return labels;
}

}  // namespace

std::optional<Sides> choose_sides(const git::Repository& repository, const NamedSides& named,
                                  const Say& say) {
  const Event event = named.base && named.head ? Event{} : read_event();
  if (event.kind == Event::Kind::deletion) return std::nullopt;
  const bool in_ci = event.kind != Event::Kind::none;
  Sides sides;
  if (named.head) {
    sides.head = revision_named(repository, *named.head);
  } else if (in_ci) {
    sides.head = head_of(repository, event);
  }
  const std::string tip = sides.head ? sides.head->commit : "HEAD";
  if (named.base) {
    sides.base = revision_named(repository, *named.base);
  } else {
    sides.base = in_ci ? base_of(repository, event, tip) : local_base(repository, tip);
  }
  sides.labels = labels_in_force(event, say);
  return sides;
}

NamedSides sides_of_merge(NamedSides named, const git::Repository& repository,
                          const Remote& remote) {
  using Kind = Event::Kind;
  if (named.base && named.head) return named;
  const Event event = read_event();
  if (event.kind == Kind::push || event.kind == Kind::deletion) {
    if (!named.head) return named;
  } else if (event.kind != Kind::none && event.kind != Kind::other) {
    throw UsageError(fmt::format(
        "sync records what was merged, and this is a {} event; run it on a push to the main branch",
        plain_text(event.name)));
  }
  if (!named.head) named.head = "HEAD";
  if (!named.base) {
    const std::vector<std::string> parents = remote.parents_of(repository.commit(*named.head));
    if (parents.empty())
      throw UsageError(
          "this is the first commit, so there is no version before it; sync after a merge");
    remote.require(parents.front());
    named.base = parents.front();
  }
  return named;
}

}  // namespace kg::forge
