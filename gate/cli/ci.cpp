#include "gate/cli/ci.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/cli/console.hpp"
#include "gate/forge/publish.hpp"
#include "gate/forge/pulls.hpp"
#include "gate/forge/remote.hpp"
#include "gate/forge/revisions.hpp"
#include "gate/forge/step.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"

namespace kg::cli {
namespace {

using Kind = forge::Event::Kind;

/// Leaves room for a suffix within every forge's 255.
constexpr std::size_t kMaxCheckNameBytes = 100;

run::Source source_of(const report::Revision& revision) {
  return run::Source::of_commit(revision.label, revision.commit);
}

run::Source named_source(const git::Repository& repository, const std::string& revision) {
  const forge::Site site = forge::site_from(harness::current_environment());
  // A CI job's clone seldom holds a commit that the workflow names by its id.
  const bool here =
      site.service != forge::Service::none && forge::Remote(repository, site).obtain(revision);
  return source_of({here ? short_commit(revision) : revision, repository.commit(revision)});
}

run::Source local_base(const git::Repository& repository, const run::Source& head) {
  const std::string tip = head.revision.commit.empty() ? "HEAD" : head.revision.commit;
  if (!repository.find_commit(tip)) {
    throw UsageError("nothing is committed yet, so there is no base; commit the kernel first");
  }
  const auto branch = repository.default_branch();
  if (!branch) {
    throw UsageError("found no default branch (origin/HEAD, main or master); give --base");
  }
  const auto fork = git::split(repository.attempt({"merge-base", *branch, tip}).output, '\n');
  if (fork.empty()) {
    throw UsageError(fmt::format(
        "{} and {} share no history in this clone; give --base, or `git fetch --unshallow`",
        *branch, tip));
  }
  return source_of({*branch, fork.front()});
}

bool has_accept_label(const forge::Event& event) {
  std::vector<std::string> labels = event.labels;
  // A merge queue's event has no labels, and an accepted change must get through the queue too.
  if (event.queued_pull != 0 && forge::what_is_missing(event.site).empty()) {
    try {
      forge::Api api(event.site);
      labels = forge::labels_of(api, event.queued_pull);
    } catch (const forge::ApiError& error) {
      say(
          fmt::format("warning: could not read the queued pull request's labels: {}. That takes "
                      "`pull-requests: read`",
                      error.what()));
    }
  }
  return std::ranges::count(labels, forge::kAcceptLabel) > 0;
}

forge::PostSettings settings_of(const PostOptions& options) {
  using When = forge::PostSettings::Comment;
  const std::map<std::string, When> choices{
      {"always", When::always}, {"on-failure", When::on_failure}, {"never", When::never}};
  if (!choices.contains(options.comment)) {
    throw UsageError(fmt::format("--comment takes always, on-failure or never, not \"{}\"",
                                 plain_text(options.comment)));
  }
  const std::string& name = options.check_name;
  if (name.empty() || name.size() > kMaxCheckNameBytes || name != plain_text(name)) {
    throw UsageError(fmt::format("--check-name takes one line of plain text, 1 to {} bytes",
                                 kMaxCheckNameBytes));
  }
  return {choices.at(options.comment), name};
}

bool succeeds(const char* what, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const std::exception& error) {
    say(fmt::format("warning: could not {}: {}", what, error.what()));
    return false;
  }
}

}  // namespace

void RevisionOptions::add_options(const Command& command) {
  command.option("--base", "REV", base,
                 "What to compare with. Default: from the CI event, else the merge base with the "
                 "default branch");
  command.option("--head", "REV", head,
                 "The change. Default: from the CI event, else the working tree");
  command.option("--accept", "KERNEL:CHECK", accepts,
                 "Turn this failure into a line in the report; either part may be *. Repeatable");
}

bool RevisionOptions::resolve(run::Request& request) const {
  forge::refuse_unsafe_trigger();
  const auto repository = git::Repository::containing(std::filesystem::current_path());
  const forge::Event event = base && head ? forge::Event{} : forge::read_event();
  request.repository = repository.root();
  request.accepts = accepts;
  if (event.kind == Kind::deletion) {
    say("this event deleted a branch or a tag, so there is nothing to gate");
    return false;
  }
  const bool in_ci = event.kind != Kind::none;
  if (head) {
    request.head = named_source(repository, *head);
  } else {
    request.head =
        in_ci ? source_of(forge::head_of(repository, event)) : run::Source::of_working_tree();
  }
  if (base) {
    request.base = named_source(repository, *base);
  } else {
    request.base = in_ci
                       ? source_of(forge::base_of(repository, event, request.head.revision.commit))
                       : local_base(repository, request.head);
  }
  if (has_accept_label(event)) {
    request.accepts.emplace_back("*:*");
    request.accepts_source = fmt::format("the {} label", forge::kAcceptLabel);
  }
  return true;
}

void PostOptions::add_options(const Command& command) {
  command.flag("--post", post,
               "Post a check and a comment, with GITHUB_TOKEN or GITLAB_TOKEN. A failed post never "
               "changes the exit code");
  add_settings(command);
}

void PostOptions::add_settings(const Command& command) {
  command.option("--comment", "WHEN", comment,
                 "Comment on the pull request: always (default), on-failure or never");
  command.option("--check-name", "NAME", check_name,
                 "The posted check's name; each has its own comment. Default: kernelgate");
}

void PostOptions::prepare() const { settings_of(*this); }

bool PostOptions::publish(const report::Report& report) const {
  succeeds("write the step's outputs",
           [&] { forge::write_step_outputs(forge::step_outputs_of(report)); });
  succeeds("write the step's summary", [&] { forge::write_step_summary(report, check_name); });
  if (!post) return true;
  forge::Posted posted;
  const bool tried = succeeds(
      "post", [&] { posted = forge::post(report, forge::read_event(), settings_of(*this)); });
  for (const std::string& line : posted.done) say(line);
  for (const std::string& line : posted.problems) say("warning: " + line);
  return tried && posted.problems.empty();
}

}  // namespace kg::cli
