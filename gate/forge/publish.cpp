#include "gate/forge/publish.hpp"

#include <fmt/format.h>

#include <sstream>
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

constexpr Right kStatusRight{
    "`statuses: write`",
    "write:repository, and a job's own token `contents: write`. The job's own status serves as "
    "well: set KERNELGATE_STATUS to false to post none"};

/// Forgejo, whose version reads `11.0.1+gitea-1.22.0`, still counts runs within the repository.
bool pages_go_by_id(const std::string& version) {
  constexpr std::pair kSince{1, 26};
  std::pair<int, int> number;
  char dot = 0;
  std::istringstream(version) >> number.first >> dot >> number.second;
  return number >= kSince && version.find("+gitea-") == std::string::npos;
}

class Poster {
 public:
  Poster(const report::Report& report, Event event, const PostSettings& settings)
      : report_(report), event_(std::move(event)), settings_(settings), api_(event_.site) {}

  Posted run() {
    if (!event_.newer_run_url.empty() && pages_go_by_id(ask("/version").text("/version"))) {
      event_.run_url = event_.newer_run_url;
    }
    if (const char* reason = why_no_mark(); reason != nullptr) {
      posted_.done.push_back(fmt::format("posted no status, as {}", reason));
    } else {
      mark_commit();
    }
    if (settings_.comment != PostSettings::Comment::never && !report_.shard) {
      attempt("the comment", {"`pull-requests: write`", "write:issue and read:user"},
              [&] { comment(); });
    }
    return std::move(posted_);
  }

 private:
  /// For what posting can do without: null if there is no answer.
  Json ask(const std::string& path) {
    try {
      return api_.get(path);
    } catch (const ApiError&) {
      return {};
    }
  }

  const char* why_no_mark() {
    if (!event_.wants_status) return "KERNELGATE_STATUS is false";
    if (!api_.gitlab()) return nullptr;
    if (event_.name == "parent_pipeline") return "a child pipeline takes none";
    // On GitLab a status is one more job of the pipeline, and one that may never fail.
    const bool advisory =
        event_.job != 0 &&
        ask(fmt::format("{}/jobs/{}", api_.project_path(), event_.job)).flag("/allow_failure") ==
            true;
    return advisory ? "this job is allowed to fail, and a status would not be" : nullptr;
  }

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
    if (attempt("the commit status", kStatusRight,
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
    if (api_.gitlab() && std::string_view(error.what()).find("Pipeline") != std::string::npos) {
      return "This pipeline takes no status: set KERNELGATE_STATUS to false";
    }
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
  Event event_;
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
