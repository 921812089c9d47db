#include "gate/forge/event.hpp"

#include <fmt/format.h>

#include <charconv>

#include <utility>
#include "gate/http/json.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "gate/support/text.hpp"

namespace kg::forge {
namespace {

using http::Json;

using harness::Environment;
using Kind = Event::Kind;

/// GitHub caps a payload at 25 MB.
constexpr std::size_t kMaxEventBytes = std::size_t{32} << 20U;

/// Ids go into git's arguments and into addresses, so nothing else may pass for one.
std::string commit_id(const std::string& text) { return is_commit_id(text) ? text : ""; }

std::int64_t leading_number(std::string_view text) {
  std::int64_t number = 0;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

std::string short_ref(const std::string& ref) {
  for (const std::string_view prefix : {"refs/heads/", "refs/tags/"}) {
    if (ref.starts_with(prefix)) return ref.substr(prefix.size());
  }
  return ref;
}

Json read_payload(const Environment& environment, const std::string& event_name) {
  const std::string path = first_set(environment, {"GITHUB_EVENT_PATH", "FORGEJO_EVENT_PATH"});
  if (path.empty()) {
    for (const char* needs_payload : {"pull_request", "merge_group", "workflow_run"}) {
      if (event_name == needs_payload) {
        throw UsageError(
            fmt::format("this is a {} job, but GITHUB_EVENT_PATH is not set; pass it "
                        "and its file on, or give --base and --head",
                        event_name));
      }
    }
    return {};
  }
  try {
    Json payload = Json::parse(read_file(path, kMaxEventBytes));
    if (payload.is_null()) throw UsageError(path + " is not JSON");
    return payload;
  } catch (const UsageError& error) {
    throw UsageError(fmt::format(
        "the event in GITHUB_EVENT_PATH is unusable ({}); in a container, mount that file, or give "
        "--base and --head",
        error.what()));
  }
}

void read_pull_request(const Json& payload, Event& event) {
  const Json pull = payload.at("/pull_request");
  event.kind = Kind::pull_request;
  event.pull = pull.number("/number") != 0 ? pull.number("/number") : payload.number("/number");
  event.head = commit_id(pull.text("/head/sha"));
  event.base = commit_id(pull.text("/base/sha"));
  event.head_branch = pull.text("/head/ref");
  event.base_branch = pull.text("/base/ref");
  event.from_fork = pull.text("/head/repo/full_name") != pull.text("/base/repo/full_name");
  for (const Json& label : pull.items("/labels")) event.labels.push_back(label.text("/name"));
}

void read_push(const Json& payload, Event& event) {
  const std::string after = payload.text("/after");
  const bool zeros = !after.empty() && after.find_first_not_of('0') == std::string::npos;
  event.kind = zeros || payload.flag("/deleted") == true ? Kind::deletion : Kind::push;
  event.head_branch = short_ref(payload.text("/ref"));
  // For an annotated tag, `after` is the tag's own id, and only GITHUB_SHA is the commit's.
  const bool tag = payload.text("/ref").starts_with("refs/tags/");
  if (is_commit_id(after) && (!tag || event.head.empty())) event.head = after;
  if (!tag) event.base = commit_id(payload.text("/before"));
  event.fast_forward = payload.flag("/forced") == false;
}

void read_merge_group(const Json& group, Event& event) {
  event.kind = Kind::given_base;
  event.head = commit_id(group.text("/head_sha"));
  event.base = commit_id(group.text("/base_sha"));
  event.head_branch = "merge queue";
  event.base_branch = short_ref(group.text("/base_ref"));
  const std::string ref = group.text("/head_ref");
  const std::size_t number = ref.rfind("/pr-");
  if (number != std::string::npos) event.queued_pull = leading_number(ref.substr(number + 4));
}

void read_workflow_run(const Json& run, Event& event) {
  event.kind = Kind::follow_up;
  event.head = commit_id(run.text("/head_sha"));
  event.head_branch = run.text("/head_branch");
  event.run_url = run.text("/html_url");
  for (const Json& pull : run.items("/pull_requests")) {
    // The list can hold pull requests that other repositories have opened from this one.
    const bool ours = pull.number("/base/repo/id") == run.number("/repository/id");
    if (ours && event.pull == 0) event.pull = pull.number("/number");
  }
}

void read_actions(const Environment& environment, Event& event) {
  event.name = first_set(environment, {"GITHUB_EVENT_NAME", "FORGEJO_EVENT_NAME"});
  event.head = commit_id(first_set(environment, {"GITHUB_SHA", "FORGEJO_SHA"}));
  if (event.name.empty()) return;
  const Json payload = read_payload(environment, event.name);
  event.head_branch = first_set(environment, {"GITHUB_REF_NAME"});
  event.default_branch = payload.text("/repository/default_branch");
  if (event.site.project.empty()) event.site.project = payload.text("/repository/full_name");
  const auto page_by = [&](const char* variable) {
    const std::string run = first_set(environment, {variable});
    if (run.empty() || event.site.server_url.empty()) return std::string();
    return fmt::format("{}/{}/actions/runs/{}", event.site.server_url, event.site.project, run);
  };
  event.run_url = page_by("GITHUB_RUN_ID");
  if (event.site.service == Service::gitea && event.name != "workflow_run") {
    event.newer_run_url = std::exchange(event.run_url, page_by("GITHUB_RUN_NUMBER"));
  }
  if (event.name == "workflow_run") {
    read_workflow_run(payload.at("/workflow_run"), event);
  } else if (event.name == "merge_group") {
    read_merge_group(payload.at("/merge_group"), event);
  } else if (event.name == "push") {
    read_push(payload, event);
  } else if (event.name == "delete") {
    event.kind = Kind::deletion;
  } else if (event.name == "pull_request" || !payload.at("/pull_request/head").is_null()) {
    read_pull_request(payload, event);
  } else {
    event.kind = Kind::other;
  }
}

void read_merge_request(const Environment& environment, Event& event) {
  const auto field = [&](const std::string& name) {
    return first_set(environment, {("CI_MERGE_REQUEST_" + name).c_str()});
  };
  const std::string type = field("EVENT_TYPE");
  const bool merged = type == "merged_result" || type == "merge_train";
  event.kind = type == "merge_train" ? Kind::merge_train : Kind::given_base;
  event.base = commit_id(field(merged ? "TARGET_BRANCH_SHA" : "DIFF_BASE_SHA"));
  event.pull = leading_number(field("IID"));
  event.pull_project = field("PROJECT_ID");
  event.head_branch = field("SOURCE_BRANCH_NAME");
  event.base_branch = field("TARGET_BRANCH_NAME");
  event.labels = split(field("LABELS"), ',');
  const std::string source_project = field("SOURCE_PROJECT_ID");
  event.from_fork = !source_project.empty() && source_project != event.pull_project;
}

void read_gitlab(const Environment& environment, Event& event) {
  event.name = first_set(environment, {"CI_PIPELINE_SOURCE"});
  event.head = commit_id(first_set(environment, {"CI_COMMIT_SHA"}));
  if (event.head.empty() && event.name.empty()) return;
  event.head_branch = first_set(environment, {"CI_COMMIT_BRANCH", "CI_COMMIT_REF_NAME"});
  event.default_branch = first_set(environment, {"CI_DEFAULT_BRANCH"});
  event.run_url = first_set(environment, {"CI_JOB_URL", "CI_PIPELINE_URL"});
  event.pipeline = leading_number(first_set(environment, {"CI_PIPELINE_ID"}));
  event.job = leading_number(first_set(environment, {"CI_JOB_ID"}));
  event.job_name = first_set(environment, {"CI_JOB_NAME"});
  if (!first_set(environment, {"CI_MERGE_REQUEST_IID"}).empty()) {
    read_merge_request(environment, event);
    return;
  }
  event.base = commit_id(first_set(environment, {"CI_COMMIT_BEFORE_SHA"}));
  event.kind = event.name == "push" || !event.base.empty() ? Kind::push : Kind::other;
}

}  // namespace

bool is_commit_id(const std::string& text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == std::string::npos &&
         text.find_first_not_of('0') != std::string::npos;
}

void refuse_unsafe_trigger(const Environment& environment) {
  if (first_set(environment, {"GITHUB_EVENT_NAME", "FORGEJO_EVENT_NAME"}) ==
      "pull_request_target") {
    throw UsageError(
        "refusing to run under pull_request_target: the gate executes the pull request's code, and "
        "this trigger would give that code the repository's secrets and a write token. Use "
        "`on: pull_request`; to comment on forks, run `kernelgate post` under `on: workflow_run`");
  }
}

Event read_event(const Environment& environment) {
  refuse_unsafe_trigger(environment);
  Event event{.site = site_from(environment)};
  event.wants_status = lowered(first_set(environment, {"KERNELGATE_STATUS"})) != "false";
  if (event.site.service == Service::gitlab) {
    read_gitlab(environment, event);
  } else if (event.site.service != Service::none) {
    read_actions(environment, event);
  }
  return event;
}

}  // namespace kg::forge
