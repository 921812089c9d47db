#include "gate/optimize/delivery.hpp"

#include <fmt/format.h>

#include "gate/forge/pulls.hpp"
#include "gate/forge/remote.hpp"
#include "gate/optimize/audit.hpp"
#include "gate/optimize/commits.hpp"
#include "gate/optimize/explanation.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"
#include "gate/support/text.hpp"

namespace kg::optimize {
namespace {

std::string branch_of(const git::Repository& repository, const std::string& revision) {
  const std::string ref =
      repository.attempt({"rev-parse", "--verify", "--symbolic-full-name", revision}).output;
  for (const std::string prefix : {"refs/heads/", "refs/remotes/origin/"}) {
    if (ref.starts_with(prefix)) return split(ref.substr(prefix.size()), '\n').at(0);
  }
  // CI may check out a branch's commit without the branch.
  std::string name =
      forge::first_set(harness::current_environment(), {"CI_COMMIT_BRANCH", "GITHUB_REF_NAME"});
  if (!name.empty()) return name;
  throw UsageError(fmt::format(
      "{} is not a branch; name the one that the pull request is for with --into", revision));
}

std::vector<std::string> branches_on(const forge::Remote& remote) {
  return split(remote.attempt({"ls-remote", "origin", "refs/heads/optimize-*"}).output, '\n');
}

std::string message_for(const Winner& winner, const Transcript& transcript) {
  const RunIdentity& identity = transcript.identity;
  const std::string said = quoted_for_a_commit(winner.explanation);
  return fmt::format(
      "{}\n\nWritten by {}, as rewrite {}.\n{}\nVerified and timed against its parent by "
      "kernelgate, on {}.\n\n{}\n\n{}\n"
      "\n{}: {}\n",
      plain_text(title_of(identity.file, winner.speedup)), plain_text(identity.model),
      winner.rewrite, said.empty() ? "" : "In its words, which nothing has checked:\n\n" + said,
      setting_of(winner.report, identity.kernel), joined(plain_lines(winner.shapes), "\n"),
      joined(timing_lines(winner.report, identity.kernel), "\n"), kRunTrailer, transcript.id);
}

}  // namespace

Destination find_destination(const Baseline& baseline, const std::optional<std::string>& branch) {
  const git::Repository repository(baseline.request.repository);
  const report::Revision& original = baseline.request.base.revision;
  Destination destination{forge::require_site(repository)};
  destination.branch = branch ? *branch : branch_of(repository, original.label);
  const forge::Remote remote(repository, destination.site);
  // Asked of the server itself: what the clone remembers of it may be stale.
  const harness::Completed listed =
      remote.attempt({"ls-remote", "origin", "refs/heads/" + destination.branch});
  if (listed.code != 0) {
    throw UsageError(fmt::format("cannot read origin ({}); check its address and the token",
                                 plain_text(listed.errors)));
  }
  const std::string tip = listed.output.substr(0, listed.output.find('\t'));
  if (tip.empty() || !remote.obtain(tip) ||
      remote.merge_base(tip, original.commit) != original.commit) {
    throw UsageError(fmt::format(
        "origin has no branch {} that holds {} ({}); push it first, or name another with --into",
        destination.branch, original.label, short_commit(original.commit)));
  }
  return destination;
}

Branch make_branch(const Baseline& baseline, const Winner& winner,
                   const std::optional<Destination>& destination, RunLog& log) {
  const git::Repository repository(baseline.request.repository);
  const std::string& original = baseline.request.base.revision.commit;
  const Transcript& transcript = log.transcript();
  Record made = transcript.find(Event::branch).value_or(Record{});
  const std::optional<std::string> tip = repository.find_commit("refs/heads/" + made.text);
  // A branch that has moved or gone is the user's doing, and is left so.
  if (made.rewrite != winner.rewrite || tip != made.body) {
    made = {Event::branch, winner.rewrite,
            next_branch(repository, destination ? branches_on({repository, destination->site})
                                                : std::vector<std::string>{}),
            commit_replacement(repository, {original, baseline.file,
                                            transcript.code_of(winner.rewrite).value_or(""),
                                            message_for(winner, transcript)})};
    // The empty old value makes git refuse a branch that exists.
    repository.run(
        {"update-ref", "-m", "kernelgate optimize", "refs/heads/" + made.text, made.body, ""});
    log.add(made);
  }
  return {made.text, made.body, repository.run({"diff-tree", "-p", original, made.body})};
}

std::string propose(const git::Repository& repository, const Result& result,
                    const Destination& destination, RunLog& log) {
  const Branch& branch = result.branch.value();
  const Winner& winner = result.outcome.winner.value();
  const std::optional<Record> earlier = log.transcript().find(Event::pull_request);
  if (earlier && earlier->body == branch.commit) return earlier->text;

  const Audit audited = audit(repository, branch.commit, Transcript::read(result.log));
  if (!audited.passed) throw std::runtime_error("nothing was pushed: " + audited.finding);
  forge::Remote(repository, destination.site).push(branch.commit, branch.name);
  const forge::Pull pull =
      forge::open_pull(destination.site, {branch.name, destination.branch,
                                          title_of(result.identity.file, winner.speedup),
                                          to_markdown(result, audited.finding)});
  log.add({Event::pull_request, winner.rewrite, pull.url, branch.commit});
  return pull.url;
}

}  // namespace kg::optimize
