#include "gate/forge/status.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <random>

#include "gate/render/markdown.hpp"
#include "gate/report/coverage.hpp"
#include "gate/support/format.hpp"

namespace kg::forge {
namespace {

using report::Report;
using report::Verdict;

constexpr std::size_t kMaxSummaryBytes = 65'535;
constexpr std::size_t kMaxAnnotations = 50;
constexpr std::size_t kMaxAnnotationWidth = 2000;
constexpr std::size_t kMaxFieldWidth = 255;
constexpr std::size_t kMaxDescriptionWidth = 140;

std::string field(const std::string& text, std::size_t width = kMaxFieldWidth) {
  return clipped(plain_text(text), width);
}

/// GitHub refuses a description that has a four-byte character.
std::string description_of(const Report& report) {
  std::string text = field(render::headline(report), kMaxDescriptionWidth);
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (static_cast<unsigned char>(text[at]) >= 0xF0) text.replace(at, 4, "?");
  }
  return text;
}

/// The file that a finding is about, if it lies inside the repository.
std::string file_of(const report::Finding& finding, const Report& report) {
  const auto kernel = std::ranges::find(report.kernels, finding.kernel, &report::Kernel::name);
  std::string file = finding.file;
  if (file.empty() && kernel != report.kernels.end()) file = kernel->file;
  const bool outside = file.starts_with('/') || ("/" + file).find("/../") != std::string::npos;
  return outside || file != field(file) ? "" : file;
}

void add_missed(std::vector<Json>& annotations, const Report& report) {
  const report::Coverage& coverage = report.coverage.value();
  const bool fails = std::ranges::count(report.failures, "coverage", &report::Finding::check) > 0;
  for (const auto* list : {&coverage.unbuilt, &coverage.missed}) {
    for (const report::Missed& missed : *list) {
      if (annotations.size() == kMaxAnnotations) return;
      if (file_of({.file = missed.file}, report).empty()) continue;
      const char* what = missed.lines.empty() ? "no entry builds it" : "no conclusive trial ran it";
      annotations.push_back(
          Json::object({{"path", missed.file},
                        {"start_line", std::max(missed.first, 1)},
                        {"end_line", std::max(missed.last, 1)},
                        {"annotation_level", fails && !missed.accepted ? "failure" : "warning"},
                        {"title", "Changed, and not verified"},
                        {"message", field(fmt::format("{}: {}", place_of(missed), what),
                                          kMaxAnnotationWidth)}}));
    }
  }
}

Json annotations_of(const Report& report) {
  std::vector<Json> annotations;
  const auto add = [&](const std::vector<report::Finding>& findings, const char* level) {
    for (const report::Finding& finding : findings) {
      if (annotations.size() == kMaxAnnotations) return;
      const std::string file = file_of(finding, report);
      if (file.empty() || finding.check == "coverage") continue;
      const std::string message =
          joined({finding.cell, finding.message, joined(finding.details, "; ")}, ": ");
      annotations.push_back(Json::object(
          {{"path", file},
           {"start_line", 1},
           {"end_line", 1},
           {"annotation_level", level},
           {"title", field(joined({finding.kernel, finding.check}, ": "))},
           {"message", message.empty() ? level : field(message, kMaxAnnotationWidth)}}));
    }
  };
  add(report.failures, "failure");
  if (report.coverage) add_missed(annotations, report);
  add(report.errors, "warning");
  add(report.accepted, "notice");
  return annotations.empty() ? Json() : Json::array(annotations);
}

std::optional<Json> first_with(const std::vector<Json>& items,
                               const std::function<bool(const Json&)>& matches) {
  const auto found = std::ranges::find_if(items, matches);
  return found != items.end() ? std::optional(*found) : std::nullopt;
}

/// A second status only supersedes the first, so where the lookup fails it is better to post again.
Api::Lookup or_none(Api::Lookup lookup) {
  return [lookup = std::move(lookup)]() -> std::optional<Json> {
    try {
      return lookup();
    } catch (const ApiError&) {
      return std::nullopt;
    }
  };
}

std::string link_of(const Event& event) {
  const bool usable =
      event.run_url.size() <= kMaxFieldWidth && !http::origin_of(event.run_url).empty();
  return usable ? event.run_url : "";
}

void post_commit_status(Api& api, const Event& event, const std::string& name,
                        const Report& report) {
  const Verdict verdict = report::verdict_of(report);
  const char* bad = verdict == Verdict::fail ? "failure" : "error";
  const std::string state = verdict == Verdict::pass ? "success" : bad;
  const std::string description = description_of(report);
  const auto same = [&](const Json& status) {
    return status.text("/context") == name && status.text("/description") == description &&
           (status.text("/state") == state || status.text("/status") == state);
  };
  api.create(fmt::format("{}/statuses/{}", api.project_path(), event.head),
             Json::object({{"state", state},
                           {"context", name},
                           {"description", description},
                           {"target_url", link_of(event)}}),
             or_none([&] {
               const std::string latest =
                   fmt::format("{}/commits/{}/status?per_page=100", api.project_path(), event.head);
               return first_with(api.get(latest).items("/statuses"), same);
             }));
}

void post_pipeline_status(Api& api, const Event& event, const std::string& name,
                          const Report& report) {
  const std::string state = report::verdict_of(report) == Verdict::pass ? "success" : "failed";
  const std::string description = description_of(report);
  const auto same = [&](const Json& status) {
    return status.text("/name") == name && status.text("/status") == state &&
           status.text("/description") == description &&
           status.text("/target_url") == link_of(event);
  };
  // Without the pipeline's id, GitLab may make a new pipeline that hides the real one.
  api.create(fmt::format("{}/statuses/{}", api.project_path(), event.head),
             Json::object({{"state", state},
                           {"name", name},
                           {"description", description},
                           {"target_url", link_of(event)},
                           {"pipeline_id", event.pipeline != 0 ? Json(event.pipeline) : Json()}}),
             or_none([&] {
               return api.find(fmt::format("{}/repository/commits/{}/statuses?name={}",
                                           api.project_path(), event.head, http::encoded(name)),
                               same);
             }));
}

}  // namespace

void post_check_run(Api& api, const Event& event, const std::string& name, const Report& report) {
  std::random_device random;
  const std::string id = fmt::format("kernelgate-{:08x}{:08x}", random(), random());
  const std::string summary = render::markdown(
      report, {.max_bytes = kMaxSummaryBytes, .name = name, .run_url = link_of(event)});
  const Json output = Json::object({{"title", field(render::headline(report))},
                                    {"summary", summary},
                                    {"annotations", annotations_of(report)}});
  const bool passed = report::verdict_of(report) == Verdict::pass;
  api.create(api.project_path() + "/check-runs",
             Json::object({{"name", name},
                           {"head_sha", event.head},
                           {"external_id", id},
                           {"details_url", link_of(event)},
                           {"status", "completed"},
                           {"conclusion", passed ? "success" : "failure"},
                           {"output", output}}),
             [&] {
               const Json runs =
                   api.get(fmt::format("{}/commits/{}/check-runs?check_name={}&per_page=100",
                                       api.project_path(), event.head, http::encoded(name)));
               return first_with(runs.items("/check_runs"),
                                 [&](const Json& run) { return run.text("/external_id") == id; });
             });
}

std::string post_status(Api& api, const Event& event, const std::string& name,
                        const Report& report) {
  if (!api.gitlab()) {
    post_commit_status(api, event, name, report);
    return name;
  }
  if (name != event.job_name) {
    try {
      post_pipeline_status(api, event, name, report);
      return name;
    } catch (const ApiError& error) {
      const bool name_may_be_taken = error.status == 400;
      if (!name_may_be_taken) throw;
    }
  }
  post_pipeline_status(api, event, name + " verdict", report);
  return name + " verdict";
}

}  // namespace kg::forge
