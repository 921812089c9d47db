#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <string>

#include "gate/forge/site.hpp"
#include "gate/http/client.hpp"
#include "gate/http/json.hpp"

namespace kg::forge {

using http::Json;

/// A request that did not succeed. The message is one harmless line, without the token.
struct ApiError : std::runtime_error {
  ApiError(const std::string& message, int http_status, bool was_denied)
      : std::runtime_error(message), status(http_status), denied(was_denied) {}
  /// 0 if no answer came.
  int status;
  /// The token lacks a right; forges answer 404 for what it may not see.
  bool denied;
};

/// How long a reply asks a client to wait because of a rate limit; none if it is not about one.
/// `now` is in seconds since the epoch, and `attempt` counts from 0.
std::optional<double> rate_limit_wait(const http::Response& response, double now, int attempt);

/// A forge's REST API. It waits out rate limits and retries lost requests, for a bounded time over
/// all its calls. Paths follow the API's address. Every call throws ApiError.
class Api {
 public:
  /// Looks for what a POST would have made, after it is unknown whether it did.
  using Lookup = std::function<std::optional<Json>()>;

  explicit Api(Site site) : site_(std::move(site)) {}

  [[nodiscard]] const Site& site() const { return site_; }
  [[nodiscard]] bool gitlab() const { return site_.service == Service::gitlab; }
  /// `/repos/owner/name` or `/projects/id`, of the site's own project unless another is given.
  [[nodiscard]] std::string project_path(const std::string& project = "") const;

  Json get(const std::string& path);
  /// The first item that matches, on any page.
  std::optional<Json> find(const std::string& path,
                           const std::function<bool(const Json&)>& matches);
  /// Replaces fields, which is safe to repeat.
  Json update(const std::string& path, const Json& body);
  Json create(const std::string& path, const Json& body, const Lookup& made_already);

 private:
  struct Reply {
    Json body;
    std::string next_link;
    std::string next_page;
  };

  Reply call(const std::string& method, const std::string& url, const Json& body,
             const Lookup& made_already);
  [[nodiscard]] http::Request request(const std::string& method, const std::string& url,
                                      const Json& body) const;
  [[nodiscard]] ApiError failure(const http::Response& response, const std::string& remark) const;

  Site site_;
  double waited_seconds_ = 0;
  /// Why further requests are pointless, once the server is silent or limits them for long.
  std::string given_up_;
};

}  // namespace kg::forge
