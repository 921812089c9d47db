#include "gate/forge/publish.hpp"

#include <fmt/format.h>

#include "gate/forge/comment.hpp"
#include "gate/forge/pulls.hpp"
#include "gate/forge/status.hpp"
#include "gate/support/format.hpp"

namespace kg::forge {
namespace {

/// What a token needs for one kind of post.
struct Right {
  const char* github;
  const char* gitea;
};

class Poster {
 public:
  Poster(const report::Report& report, const Event& event, const PostSettings& settings)
      : report_(report), event_(event), settings_(settings), api_(event.site) {}

  Posted run() {
    mark_commit();
    if (settings_.comment != PostSettings::Comment::never && !report_.shard) {
      attempt("the comment", {"`pull-requests: write`", "write:issue and read:user"},
              [&] { comment(); });
    }
    return std::move(posted_);
  }

 private:
  void mark_commit() {
    std::string name = settings_.check_name;
    if (report_.shard)
      name += fmt::format(" (shard {}/{})", report_.shard->index, report_.shard->count);
    const auto done = [&](const char* kind, const std::string& posted_name) {
      posted_.done.push_back(
          fmt::format("posted the {} \"{}\" on {}", kind, posted_name, short_commit(event_.head)));
    };
    if (event_.site.service == Service::github &&
        attempt("the check run", {"`checks: write`", ""}, [&] {
          post_check_run(api_, event_, name, report_);
          done("check run", name);
        })) {
      return;
    }
    if (attempt("the commit status", {"`statuses: write`", "write:repository"},
                [&] { done("commit status", post_status(api_, event_, name, report_)); })) {
      // The status has made up for the check run.
      posted_.done.insert(posted_.done.begin(), posted_.problems.begin(), posted_.problems.end());
      posted_.problems.clear();
    }
  }

  void comment() {
    const bool unnamed = event_.pull == 0 && event_.kind == Event::Kind::follow_up;
    const std::int64_t pull = unnamed ? open_pull_at(api_, event_) : event_.pull;
    if (pull == 0) {
      if (unnamed) posted_.done.emplace_back("no open pull request is at this commit: no comment");
      return;
    }
    const bool wanted = settings_.comment == PostSettings::Comment::always ||
                        report::verdict_of(report_) != report::Verdict::pass;
    if (Comment(api_, event_.pull_project, pull, settings_.check_name)
            .write(comment_body(report_, settings_.check_name, event_.run_url), wanted)) {
      posted_.done.push_back(fmt::format("posted the comment on {} request {}",
                                         api_.gitlab() ? "merge" : "pull", pull));
    }
  }

  bool attempt(const char* what, Right right, const std::function<void()>& post) {
    try {
      post();
      return true;
    } catch (const ApiError& error) {
      posted_.problems.push_back(joined(
          {fmt::format("could not post {}: {}", what, error.what()), mend(error, right)}, ". "));
      return false;
    }
  }

  [[nodiscard]] std::string mend(const ApiError& error, Right right) const {
    if (!error.denied) return "";
    if (error.status == 401) return "The token is wrong or has expired";
    if (api_.gitlab()) return "GITLAB_TOKEN needs the `api` scope and the Developer role";
    std::string needs = event_.site.service == Service::gitea
                            ? fmt::format("The token needs the scope {}", right.gitea)
                            : fmt::format("The job needs the permission {}", right.github);
    if (!event_.from_fork) return needs;
    return needs +
           ", which a fork's run never gets: publish its report with `kernelgate post` "
           "from a workflow_run workflow";
  }

  const report::Report& report_;
  const Event& event_;
  const PostSettings& settings_;
  Api api_;
  Posted posted_;
};

}  // namespace

Posted post(const report::Report& report, const Event& event, const PostSettings& settings) {
  if (event.kind == Event::Kind::deletion) return {};
  std::string missing = what_is_missing(event.site);
  if (missing.empty() && !is_commit_id(event.head)) {
    missing = "neither GITHUB_SHA nor CI_COMMIT_SHA names a commit to post on";
  }
  if (!missing.empty()) return {.problems = {"could not post: " + missing}};
  return Poster(report, event, settings).run();
}

}  // namespace kg::forge
