#include "gate/forge/pulls.hpp"

#include <fmt/format.h>

#include "gate/support/format.hpp"

namespace kg::forge {
namespace {

constexpr std::size_t kMaxTitleWidth = 200;

Pull pull_of(const Api& api, const Json& pull) {
  return {pull.number(api.gitlab() ? "/iid" : "/number"),
          plain_text(pull.text(api.gitlab() ? "/web_url" : "/html_url"))};
}

std::optional<Json> find_open(Api& api, const std::string& branch, const std::string& target) {
  if (api.gitlab()) {
    return api.find(fmt::format("{}/merge_requests?state=opened&source_branch={}",
                                api.project_path(), http::encoded(branch)),
                    [&](const Json& pull) {
                      return pull.text("/source_branch") == branch &&
                             pull.text("/target_branch") == target &&
                             pull.number("/source_project_id") == pull.number("/target_project_id");
                    });
  }
  return api.find(api.project_path() + "/pulls?state=open", [&](const Json& pull) {
    return pull.text("/head/ref") == branch && pull.text("/base/ref") == target &&
           pull.text("/head/repo/full_name") == pull.text("/base/repo/full_name");
  });
}

const char* right_to_open(Service service) {
  if (service == Service::gitlab) return "the `api` scope and the Developer role";
  if (service == Service::gitea) return "the `write:repository` scope";
  return "`pull-requests: write`, and the repository's settings must let Actions create pull "
         "requests";
}

Pull create_pull(Api& api, const Proposal& proposal) {
  const std::string target = proposal.target.empty()
                                 ? api.get(api.project_path()).text("/default_branch")
                                 : proposal.target;
  const bool gitlab = api.gitlab();
  const Json fields = Json::object({{gitlab ? "source_branch" : "head", proposal.branch},
                                    {gitlab ? "target_branch" : "base", target},
                                    {"title", clipped(plain_text(proposal.title), kMaxTitleWidth)},
                                    {gitlab ? "description" : "body", proposal.description}});
  const auto existing = [&] { return find_open(api, proposal.branch, target); };
  try {
    const std::string path = api.project_path() + (gitlab ? "/merge_requests" : "/pulls");
    return pull_of(api, api.create(path, fields, existing));
  } catch (const ApiError& error) {
    const bool may_be_a_duplicate = error.status == 409 || error.status == 422;
    if (const auto open = may_be_a_duplicate ? existing() : std::nullopt)
      return pull_of(api, *open);
    throw;
  }
}

std::optional<Json> find_merged(Api& api, const std::string& commit) {
  const std::string root = api.project_path();
  if (api.gitlab()) {
    return api.find(fmt::format("{}/repository/commits/{}/merge_requests", root, commit),
                    [](const Json& pull) { return pull.text("/state") == "merged"; });
  }
  if (api.site().service == Service::github) {
    return api.find(fmt::format("{}/commits/{}/pulls", root, commit),
                    [](const Json& pull) { return !pull.text("/merged_at").empty(); });
  }
  try {
    return api.get(fmt::format("{}/commits/{}/pull", root, commit));
  } catch (const ApiError& error) {
    if (error.status != 404) throw;
    return std::nullopt;
  }
}

}  // namespace

Pull open_pull(const Site& site, const Proposal& proposal) {
  Api api(site);
  try {
    return create_pull(api, proposal);
  } catch (const ApiError& error) {
    const std::string mend =
        error.denied ? fmt::format(". The token needs {}", right_to_open(site.service)) : "";
    throw ApiError(fmt::format("could not open a pull request for {}: {}{}",
                               plain_text(proposal.branch), error.what(), mend),
                   error.status, error.denied);
  }
}

std::int64_t open_pull_at(Api& api, const Event& event) {
  const auto found = api.find(api.project_path() + "/pulls?state=open", [&](const Json& pull) {
    return pull.text("/head/sha") == event.head &&
           (event.head_branch.empty() || pull.text("/head/ref") == event.head_branch);
  });
  return found ? found->number("/number") : 0;
}

std::vector<std::string> labels_of(Api& api, std::int64_t pull) {
  std::vector<std::string> names;
  const Json found = api.get(fmt::format("{}/pulls/{}", api.project_path(), pull));
  for (const Json& label : found.items("/labels")) names.push_back(label.text("/name"));
  return names;
}

std::optional<MergedPull> merged_pull(const Site& site, const std::string& commit,
                                      const std::string& check_name) {
  if (!what_is_missing(site).empty() || !is_commit_id(commit)) return std::nullopt;
  Api api(site);
  const auto found = find_merged(api, commit);
  if (!found) return std::nullopt;
  const Pull pull = pull_of(api, *found);
  const auto body = Comment(api, "", pull.number, check_name).read();
  return MergedPull{pull, speedups_in(body.value_or(""))};
}

}  // namespace kg::forge
