#include "gate/forge/site.hpp"

#include <fmt/format.h>

#include <boost/archive/iterators/base64_from_binary.hpp>
#include <boost/archive/iterators/transform_width.hpp>
#include <cstdlib>

#include "gate/support/errors.hpp"
#include "gate/support/secrets.hpp"
#include "gate/support/text.hpp"

namespace kg::forge {
namespace {

using harness::Environment;

/// Replacing a shorter token would garble ordinary words.
constexpr std::size_t kShortestRedacted = 8;

std::string without_suffix(std::string text, std::string_view suffix) {
  if (text.ends_with(suffix)) text.resize(text.size() - suffix.size());
  return text;
}

std::string address(const Environment& environment, std::initializer_list<const char*> names) {
  return without_suffix(first_set(environment, names), "/");
}

std::string server_of(const std::string& api_url) {
  if (api_url == "https://api.github.com") return "https://github.com";
  const std::size_t path = api_url.rfind("/api/v");
  return api_url.substr(0, path);
}

Site gitlab_site(const Environment& environment) {
  Site site{.service = Service::gitlab,
            .api_url = address(environment, {"CI_API_V4_URL"}),
            .server_url = address(environment, {"CI_SERVER_URL"}),
            .project = first_set(environment, {"CI_PROJECT_ID", "CI_PROJECT_PATH"}),
            .token = first_set(environment, {"GITLAB_TOKEN"}),
            .job_token = first_set(environment, {"CI_JOB_TOKEN"})};
  if (site.api_url.empty() && !site.server_url.empty()) site.api_url = site.server_url + "/api/v4";
  const std::string authority = first_set(environment, {"CI_SERVER_TLS_CA_FILE"});
  if (std::error_code none; std::filesystem::is_regular_file(authority, none)) {
    site.authority_file = authority;
  }
  return site;
}

Site actions_site(const Environment& environment) {
  Site site{.service = Service::github,
            .api_url = address(environment, {"GITHUB_API_URL", "FORGEJO_API_URL"}),
            .server_url = address(environment, {"GITHUB_SERVER_URL", "FORGEJO_SERVER_URL"}),
            .project = first_set(environment, {"GITHUB_REPOSITORY", "FORGEJO_REPOSITORY"}),
            .token = first_set(environment, {"GITHUB_TOKEN"}),
            .bot_login = "github-actions[bot]"};
  const bool forgejo = !first_set(environment, {"FORGEJO_ACTIONS", "FORGEJO_API_URL"}).empty();
  if (forgejo || !first_set(environment, {"GITEA_ACTIONS"}).empty() ||
      site.api_url.ends_with("/api/v1")) {
    site.service = Service::gitea;
    site.token = first_set(environment, {"GITHUB_TOKEN", "GITEA_TOKEN", "FORGEJO_TOKEN"});
    site.bot_login = forgejo ? "forgejo-actions" : "gitea-actions";
  }
  return site;
}

struct Origin {
  std::string host;
  std::string project;
};

/// Of `https://user@host:port/group/name.git`, `ssh://...` or `git@host:group/name.git`.
Origin parts_of(const std::string& url) {
  std::string rest = without_suffix(without_suffix(url, "/"), ".git");
  const std::size_t scheme = rest.find("://");
  if (scheme != std::string::npos) rest.erase(0, scheme + 3);
  const std::size_t path = rest.find(scheme != std::string::npos ? '/' : ':');
  if (path == std::string::npos || path == 0) return {};
  std::string host = rest.substr(0, path);
  host.erase(0, host.rfind('@') + 1);
  return {host.substr(0, host.find(':')), rest.substr(path + 1)};
}

Origin origin_of(const git::Repository& repository) {
  return parts_of(trimmed(repository.attempt({"config", "remote.origin.url"}).output));
}

std::string base64(const std::string& text) {
  namespace iterators = boost::archive::iterators;
  using Digits = iterators::base64_from_binary<iterators::transform_width<const char*, 6, 8>>;
  std::string encoded(Digits(text.data()), Digits(text.data() + text.size()));
  return encoded.append((4 - encoded.size() % 4) % 4, '=');
}

/// Each token, as Basic authentication carries it.
std::vector<std::string> basic_logins(const Site& site) {
  std::vector<std::string> logins;
  const char* user = site.service == Service::gitlab ? "oauth2:" : "x-access-token:";
  if (!site.token.empty()) logins.push_back(base64(user + site.token));
  if (!site.job_token.empty()) logins.push_back(base64("gitlab-ci-token:" + site.job_token));
  return logins;
}

}  // namespace

std::string first_set(const Environment& environment, std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const auto found = environment.find(name);
    if (found == environment.end()) continue;
    if (std::string value = trimmed(found->second); !value.empty()) return value;
  }
  return "";
}

Site site_from(const Environment& environment) {
  Site site;
  if (!first_set(environment, {"GITLAB_CI", "CI_API_V4_URL"}).empty()) {
    site = gitlab_site(environment);
  } else if (!first_set(environment, {"GITHUB_ACTIONS", "GITHUB_EVENT_NAME", "GITHUB_API_URL",
                                      "FORGEJO_API_URL"})
                  .empty()) {
    site = actions_site(environment);
  }
  if (site.server_url.empty()) site.server_url = server_of(site.api_url);
  const std::string bot = first_set(environment, {"KERNELGATE_BOT_LOGIN"});
  if (!bot.empty()) site.bot_login = bot;
  const double timeout =
      std::strtod(first_set(environment, {"KERNELGATE_POST_TIMEOUT"}).c_str(), nullptr);
  if (timeout > 0 && timeout <= 3600) site.timeout_seconds = timeout;
  return site;
}

Site require_site(const git::Repository& repository, const Environment& environment) {
  const Origin origin = origin_of(repository);
  Environment completed = environment;
  // Any other host's address must be given, so that no token goes to a server by a guess.
  if (site_from(environment).service == Service::none) {
    if (origin.host == "github.com") completed["GITHUB_API_URL"] = "https://api.github.com";
    if (origin.host == "gitlab.com") completed["CI_API_V4_URL"] = "https://gitlab.com/api/v4";
  }
  Site site = site_from(completed);
  if (site.project.empty()) site.project = origin.project;
  const std::string missing = what_is_missing(site);
  if (!missing.empty()) throw UsageError("cannot open a pull request: " + missing);
  return site;
}

std::string project_of(const git::Repository& repository) { return origin_of(repository).project; }

std::string what_is_missing(const Site& site) {
  const bool gitlab = site.service == Service::gitlab;
  if (site.api_url.empty()) {
    return "no forge is known here; set GITHUB_API_URL (GitHub, Gitea, Forgejo) or CI_API_V4_URL "
           "(GitLab) to its API's address";
  }
  if (site.project.empty()) {
    return gitlab ? "CI_PROJECT_ID is not set" : "GITHUB_REPOSITORY is not set to OWNER/NAME";
  }
  if (!site.token.empty()) return "";
  return gitlab ? "GITLAB_TOKEN is not set. It needs the `api` scope (CI_JOB_TOKEN cannot post), "
                  "and a protected variable does not reach merge-request pipelines"
                : "GITHUB_TOKEN is not set. In a workflow, give the step "
                  "`env: {GITHUB_TOKEN: \"${{ github.token }}\"}`";
}

std::vector<git::Login> logins_to(const Site& site) {
  if (site.server_url.empty()) return {};
  const std::string key = fmt::format("http.{}/.extraheader", site.server_url);
  std::vector<git::Login> logins;
  for (const std::string& basic : basic_logins(site)) {
    // The empty value drops the header that a checkout step left behind; two would be refused.
    logins.push_back({{key, ""}, {key, "Authorization: Basic " + basic}});
  }
  return logins;
}

std::vector<git::Login> reading_logins_to(const Site& site) {
  const std::string host = parts_of(site.server_url + "/project").host;
  if (host.empty()) return {};
  std::vector<git::Login> logins = logins_to(site);
  if (logins.empty()) logins.emplace_back();
  const std::string key = fmt::format("url.{}/.insteadOf", site.server_url);
  for (git::Login& login : logins) {
    login.emplace_back(key, fmt::format("git@{}:", host));
    login.emplace_back(key, fmt::format("ssh://git@{}/", host));
    if (site.authority_file.empty()) continue;
    login.emplace_back(fmt::format("http.{}/.sslCAInfo", site.server_url), site.authority_file);
  }
  return logins;
}

std::vector<std::string> secrets_of(const Site& site) {
  std::vector<std::string> secrets = basic_logins(site);
  for (const std::string& token : {site.token, site.job_token}) {
    if (token.size() >= kShortestRedacted) secrets.push_back(token);
  }
  return secrets;
}

std::string redacted(std::string text, const Site& site) {
  return with_hidden(secrets_of(site), std::move(text));
}

}  // namespace kg::forge
