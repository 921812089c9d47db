#include "gate/forge/api.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <ctime>

#include "gate/support/format.hpp"
#include "gate/support/text.hpp"

namespace kg::forge {
namespace {

constexpr int kAttempts = 4;
/// Fewer where no answer comes, as each may take the whole timeout.
constexpr int kSilentAttempts = 3;
constexpr double kFirstBackoffSeconds = 0.5;
constexpr double kRateLimitSeconds = 60;
constexpr double kPatienceSeconds = 180;
constexpr int kMostPages = 100;
constexpr std::size_t kLongestServerMessage = 300;

/// Of `<address>; rel="next", <address>; rel="last"`.
std::string next_link(const std::string& links) {
  const std::size_t relation = links.find("rel=\"next\"");
  if (relation == std::string::npos) return "";
  const std::size_t start = links.rfind('<', relation);
  const std::size_t end = links.rfind('>', relation);
  if (end == std::string::npos || start > end) return "";
  return links.substr(start + 1, end - start - 1);
}

}  // namespace

std::optional<double> rate_limit_wait(const http::Response& response, double now, int attempt) {
  if (response.status != 403 && response.status != 429) return std::nullopt;
  if (const auto seconds = response.number("retry-after")) return std::max(*seconds, 0.0);
  const auto reset = response.number("x-ratelimit-reset");
  if (reset && response.header("x-ratelimit-remaining") == "0") {
    return std::max(*reset - now, 0.0) + 1;
  }
  if (response.status == 429 || response.body.find("rate limit") != std::string::npos) {
    return std::ldexp(kRateLimitSeconds, attempt);
  }
  return std::nullopt;
}

std::string Api::project_path(const std::string& project) const {
  const std::string& name = project.empty() ? site_.project : project;
  if (gitlab()) return "/projects/" + http::encoded(name);
  std::string path = "/repos";
  for (const std::string& part : split(name, '/')) path += "/" + http::encoded(part);
  return path;
}

http::Request Api::request(const std::string& method, const std::string& url,
                           const Json& body) const {
  http::Request request{.method = method,
                        .url = url,
                        .authority_file = site_.authority_file,
                        .timeout_seconds = site_.timeout_seconds,
                        .silence_seconds = site_.timeout_seconds};
  if (!body.is_null()) {
    request.headers["Content-Type"] = "application/json";
    request.body = redacted(body.dump(), site_);
  }
  if (gitlab()) {
    request.headers["PRIVATE-TOKEN"] = site_.token;
  } else if (site_.service == Service::gitea) {
    request.headers["Authorization"] = "token " + site_.token;
  } else {
    request.headers["Authorization"] = "Bearer " + site_.token;
    request.headers["Accept"] = "application/vnd.github+json";
    request.headers["X-GitHub-Api-Version"] = "2022-11-28";
  }
  return request;
}

ApiError Api::failure(const http::Response& response, const std::string& remark) const {
  const Json body = Json::parse(response.body);
  const std::string said = joined(
      {body.at("/message").words(), body.at("/error").words(), body.at("/errors").words()}, "; ");
  const std::string shown = clipped(plain_text(redacted(said, site_)), kLongestServerMessage);
  const int status = response.status;
  const bool denied = remark.empty() && (status == 401 || status == 403 || status == 404);
  return {joined({fmt::format("HTTP {}", status), shown, remark}, ": "), status, denied};
}

Api::Reply Api::call(const std::string& method, const std::string& url, const Json& body,
                     const Lookup& made_already) {
  for (int attempt = 0;; ++attempt) {
    if (!given_up_.empty()) throw ApiError(given_up_, 0, false);
    http::Response response;
    try {
      response = http::send(request(method, url, body));
    } catch (const http::TransportError& error) {
      const std::string message = plain_text(redacted(error.what(), site_));
      if (!error.transient) throw ApiError(message, 0, false);
      if (attempt + 1 >= kSilentAttempts) {
        given_up_ = message;
        continue;
      }
    }
    if (response.ok()) {
      return {Json::parse(response.body), next_link(response.header("link")),
              response.header("x-next-page")};
    }
    const auto limit = rate_limit_wait(response, static_cast<double>(std::time(nullptr)), attempt);
    const bool unknown_outcome = response.status == 0 || response.status >= 500;
    const bool status_busy =
        gitlab() && response.status == 409 && url.find("/statuses/") != std::string::npos;
    if (!limit && !unknown_outcome && !status_busy) throw failure(response, "");
    const double wait = limit.value_or(std::ldexp(kFirstBackoffSeconds, attempt));
    if (limit && (attempt + 1 >= kAttempts || waited_seconds_ + wait > kPatienceSeconds)) {
      given_up_ = failure(response, "rate limited for another " + wall_time(wait)).what();
      continue;
    }
    if (attempt + 1 >= kAttempts) throw failure(response, fmt::format("tried {} times", kAttempts));
    http::pause(wait);
    waited_seconds_ += wait;
    if (unknown_outcome && made_already) {
      if (auto made = made_already()) return {*made};
    }
  }
}

Json Api::get(const std::string& path) { return call("GET", site_.api_url + path, {}, {}).body; }

std::optional<Json> Api::find(const std::string& path,
                              const std::function<bool(const Json&)>& matches) {
  const std::string first = fmt::format("{}{}{}per_page=100", site_.api_url, path,
                                        path.find('?') == std::string::npos ? '?' : '&');
  std::string url = first;
  // Only the headers tell the last page: GitLab's can be short, and Gitea may ignore `page`.
  for (int page = 0; page < kMostPages; ++page) {
    const Reply reply = call("GET", url, {}, {});
    if (!reply.body.is_array()) {
      throw ApiError("the server sent no JSON list; check the API's address", 0, false);
    }
    for (const Json& item : reply.body.items()) {
      if (matches(item)) return item;
    }
    if (!reply.next_page.empty()) {
      url = first + "&page=" + http::encoded(reply.next_page);
    } else if (reply.next_link.empty()) {
      return std::nullopt;
    } else if (http::origin_of(reply.next_link) == http::origin_of(first)) {
      url = reply.next_link;
    } else {
      // Behind a proxy, a server may know itself by another name. That one gets no token.
      url = fmt::format("{}&page={}", first, page + 2);
    }
  }
  throw ApiError(fmt::format("the list has more than {} pages", kMostPages), 0, false);
}

Json Api::update(const std::string& path, const Json& body) {
  return call(gitlab() ? "PUT" : "PATCH", site_.api_url + path, body, {}).body;
}

Json Api::create(const std::string& path, const Json& body, const Lookup& made_already) {
  return call("POST", site_.api_url + path, body, made_already).body;
}

}  // namespace kg::forge
