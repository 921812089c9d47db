#include "gate/cli/ci.hpp"

#include <fmt/format.h>

#include <algorithm>
#include "gate/cli/console.hpp"
#include "gate/forge/publish.hpp"
#include "gate/forge/step.hpp"
#include "gate/report/accept_labels.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"
#include "gate/support/text.hpp"

namespace kg::cli {
namespace {

/// Leaves room for a suffix within every forge's 255.
constexpr std::size_t kMaxCheckNameBytes = 100;

run::Source source_of(const report::Revision& revision) {
  return run::Source::of_commit(revision.label, revision.commit);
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

void RevisionOptions::add_options(CLI::App& command) {
  command
      .add_option("--base", named.base,
                  "What to compare with. Default: from the CI event, else the merge base with the "
                  "default branch")
      ->option_text("REV");
  command
      .add_option("--head", named.head,
                  "The change. Default: from the CI event, else the working tree")
      ->option_text("REV");
  command
      .add_option("--accept", accepts,
                  "Turn this failure into a line in the report; either part may be *. Repeatable")
      ->option_text("KERNEL:CHECK[:PART]");
}

bool RevisionOptions::resolve(run::Request& request) const {
  forge::refuse_unsafe_trigger();
  const auto repository = git::Repository::containing(std::filesystem::current_path());
  request.repository = repository.root();
  request.accepts = accepts;
  const std::optional<forge::Sides> sides = forge::choose_sides(repository, named, say);
  if (!sides) {
    say("this event deleted a branch or a tag, so there is nothing to gate");
    return false;
  }
  request.base = source_of(sides->base);
  request.head = sides->head ? source_of(*sides->head) : run::Source::of_working_tree();
  if (std::ranges::count(sides->labels, report::kAcceptLabel) > 0) {
    request.accepts.emplace_back("*:*");
    request.accepts_source = fmt::format("the {} label", report::kAcceptLabel);
  }
  for (const std::string& label : sides->labels) {
    if (report::accept_in(label)) request.accept_labels.push_back(label);
  }
  return true;
}

void PostOptions::add_options(CLI::App& command) {
  command.add_flag(
      "--post", post,
      "Post a check and a comment, with GITHUB_TOKEN or GITLAB_TOKEN. A failed post never "
      "changes the exit code");
  add_settings(command);
}

void PostOptions::add_settings(CLI::App& command) {
  command
      .add_option("--comment", comment,
                  "Comment on the pull request: always (default), on-failure or never")
      ->option_text("WHEN");
  command
      .add_option("--check-name", check_name,
                  "The posted check's name; each has its own comment. Default: kernelgate")
      ->option_text("NAME");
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
