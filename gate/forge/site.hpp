#pragma once

#include <string>

#include "gate/git/repository.hpp"
#include "harness/process/environment.hpp"

namespace kg::forge {

/// Forgejo counts as Gitea.
enum class Service { none, github, gitea, gitlab };

/// One project on one forge, and how to get in.
struct Site {
  Service service = Service::none;
  /// Neither ends in a slash.
  std::string api_url;
  std::string server_url;
  /// `owner/name`; on GitLab, an id or a path.
  std::string project;
  /// May be empty.
  std::string token;
  /// GitLab's CI_JOB_TOKEN, which can fetch but not post.
  std::string job_token;
  /// The account behind a token that cannot ask who it is.
  std::string bot_login;
  /// The certificates by which the CI service's runner trusts the server, or empty.
  std::string authority_file;
  double timeout_seconds = 15;
};

/// As the CI service's variables describe it; Service::none outside CI.
Site site_from(const harness::Environment& environment);

/// site_from(), with what it lacks taken from the address of `origin`, so that it also serves
/// outside CI. Throws UsageError, naming what to set, unless pull requests can be opened with it.
Site require_site(const git::Repository& repository,
                  const harness::Environment& environment = harness::current_environment());

/// `group/name`, from the address of `origin`, or empty.
std::string project_of(const git::Repository& repository);

/// What must be set before the API can be used, or empty.
std::string what_is_missing(const Site& site);

/// One for each of the site's tokens, which go to no other server.
std::vector<git::Login> logins_to(const Site& site);
/// The same for fetching files and submodules. A job has no key, so these also reach the site's SSH
/// addresses at its web address.
std::vector<git::Login> reading_logins_to(const Site& site);

/// The site's tokens, in each form that is sent.
std::vector<std::string> secrets_of(const Site& site);
/// `text` without the site's tokens, in case a server or a kernel repeats one.
std::string redacted(std::string text, const Site& site);

/// The first of `names` that is set, without blanks around it, or empty.
std::string first_set(const harness::Environment& environment,
                      std::initializer_list<const char*> names);

}  // namespace kg::forge
