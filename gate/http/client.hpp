#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>

namespace kg::http {

struct Request {
  std::string method = "GET";
  std::string url;
  /// A User-Agent is added.
  std::map<std::string, std::string> headers;
  std::string body;
  /// The certificates to trust, where the user names none. Empty: libcurl's own.
  std::string authority_file;
  /// For one exchange, and for a silence within it.
  double timeout_seconds = 30;
  double silence_seconds = 30;
  std::size_t max_reply_bytes = std::size_t{64} << 20U;
  /// Takes a 2xx reply's body piece by piece, in place of Response::body. It may throw.
  std::function<void(std::string_view)> on_data;
  /// Called about ten times a second while waiting.
  std::function<void()> on_tick;
};

struct Response {
  int status = 0;
  /// By lower-case name.
  std::map<std::string, std::string> headers;
  std::string body;

  [[nodiscard]] bool ok() const { return status >= 200 && status < 300; }
  /// The value, or empty.
  [[nodiscard]] std::string header(const std::string& lower_case_name) const;
  /// The value, if it is a finite number.
  [[nodiscard]] std::optional<double> number(const std::string& lower_case_name) const;
};

/// No whole reply came. The message holds no header's value.
struct TransportError : std::runtime_error {
  TransportError(const std::string& message, bool may_pass)
      : std::runtime_error(message), transient(may_pass) {}
  /// A timeout or a lost connection, as against a bad address or certificate.
  bool transient;
};

/// One request, without retries; any status is a Response. A redirect is followed with the same
/// method and body, and only within the origin, as the headers hold credentials.
/// Throws TransportError and harness::Interrupted.
Response send(const Request& request);

/// Sleeps between attempts. Throws harness::Interrupted.
void pause(double seconds);

/// `scheme://host:port`, or empty if `url` is no http(s) address.
std::string origin_of(const std::string& url);
/// Percent-encodes one path segment or query value.
std::string encoded(std::string_view text);
std::string decoded(std::string_view text);

}  // namespace kg::http
