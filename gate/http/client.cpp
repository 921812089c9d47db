#include "gate/http/client.hpp"

#include <curl/curl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <exception>
#include <memory>

#include "gate/report/version.hpp"
#include "gate/support/text.hpp"
#include "gate/support/units.hpp"
#include "harness/process/environment.hpp"
#include "harness/process/waiting.hpp"

namespace kg::http {
namespace {

constexpr int kMaxRedirects = 5;
constexpr int kTickMilliseconds = 100;
constexpr long kConnectSeconds = 10;

template <auto Free>
struct Freeing {
  void operator()(auto* handle) const { Free(handle); }
};
template <typename T, auto Free>
using Owned = std::unique_ptr<T, Freeing<Free>>;

bool may_pass(CURLcode code) {
  switch (code) {
    case CURLE_COULDNT_RESOLVE_HOST:
    case CURLE_COULDNT_CONNECT:
    case CURLE_OPERATION_TIMEDOUT:
    case CURLE_PARTIAL_FILE:
    case CURLE_GOT_NOTHING:
    case CURLE_SEND_ERROR:
    case CURLE_RECV_ERROR:
    case CURLE_HTTP2:
    case CURLE_HTTP2_STREAM:
    case CURLE_SSL_CONNECT_ERROR:
      return true;
    default:
      return false;
  }
}

/// As Debian, Red Hat, SUSE and others lay them out. A release's libcurl knows only its builder's.
const char* system_authorities() {
  for (const char* file : {"/etc/ssl/certs/ca-certificates.crt", "/etc/pki/tls/certs/ca-bundle.crt",
                           "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
                           "/etc/ssl/ca-bundle.pem", "/etc/ssl/cert.pem"}) {
    if (access(file, R_OK) == 0) return file;
  }
  return nullptr;
}

/// One request to one address.
class Exchange {
 public:
  Exchange(const Request& request, const std::string& url)
      : request_(request), origin_(origin_of(url)) {
    if (!easy_ || !multi_) throw TransportError("libcurl could not start", false);
    for (const auto& [name, value] : request.headers) add_header(name, value);
    add_header("Expect", "");
    set(CURLOPT_URL, url.c_str());
    set(CURLOPT_HTTPHEADER, headers_.get());
    set(CURLOPT_USERAGENT, fmt::format("kernelgate/{}", kVersion).c_str());
    set(CURLOPT_CUSTOMREQUEST, request.method.c_str());
    if (request.method != "GET") {
      set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request.body.size()));
      set(CURLOPT_POSTFIELDS, request.body.data());
    }
    if (const char* file = system_authorities()) set(CURLOPT_CAINFO, file);
    set(CURLOPT_CONNECTTIMEOUT, kConnectSeconds);
    set(CURLOPT_TIMEOUT_MS, static_cast<long>(request.timeout_seconds * 1000));
    set(CURLOPT_HEADERFUNCTION, &Exchange::hear_header);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &Exchange::deliver);
    set(CURLOPT_WRITEDATA, this);
    if (!request.authority_file.empty()) set(CURLOPT_CAINFO, request.authority_file.c_str());
    // The curl program reads these, for servers with a private authority; its library does not.
    for (const char* name : {"SSL_CERT_FILE", "CURL_CA_BUNDLE"}) {
      const std::string file = harness::variable(name);
      if (!file.empty()) set(CURLOPT_CAINFO, file.c_str());
    }
    curl_multi_add_handle(multi_.get(), easy_.get());
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;
  ~Exchange() { curl_multi_remove_handle(multi_.get(), easy_.get()); }

  Response run() {
    while (advance()) {
      curl_multi_poll(multi_.get(), nullptr, 0, kTickMilliseconds, nullptr);
      harness::throw_if_interrupted();
      if (request_.on_tick) request_.on_tick();
      if (silence_.seconds() > request_.silence_seconds) {
        fail(fmt::format("sent nothing for {} s", request_.silence_seconds), true);
      }
    }
    if (thrown_) std::rethrow_exception(thrown_);
    int queued = 0;
    const CURLMsg* ending = curl_multi_info_read(multi_.get(), &queued);
    const CURLcode code = ending != nullptr ? ending->data.result : CURLE_FAILED_INIT;
    if (code != CURLE_OK) fail(curl_easy_strerror(code), may_pass(code));
    response_.status = status();
    for (curl_header* header = nullptr;
         (header = curl_easy_nextheader(easy_.get(), CURLH_HEADER, -1, header)) != nullptr;) {
      response_.headers[lowered(header->name)] = header->value;
    }
    return std::move(response_);
  }

  /// Absolute, or empty if the reply was no redirect.
  [[nodiscard]] std::string redirect() const {
    const char* location = nullptr;
    curl_easy_getinfo(easy_.get(), CURLINFO_REDIRECT_URL, &location);
    return location != nullptr ? location : "";
  }

 private:
  template <typename T>
  void set(CURLoption option, T value) {
    curl_easy_setopt(easy_.get(), option, value);
  }

  void add_header(const std::string& name, const std::string& value) {
    if (std::ranges::any_of(value, [](unsigned char c) { return std::iscntrl(c) != 0; })) {
      throw TransportError(
          fmt::format("the value for the {} header holds a line break or another control "
                      "character; check how the token or key was stored",
                      name),
          false);
    }
    const std::string line = value.empty() ? name + ":" : name + ": " + value;
    headers_.reset(curl_slist_append(headers_.release(), line.c_str()));
  }

  bool advance() {
    int running = 0;
    return curl_multi_perform(multi_.get(), &running) == CURLM_OK && running > 0;
  }

  [[nodiscard]] int status() const {
    long code = 0;
    curl_easy_getinfo(easy_.get(), CURLINFO_RESPONSE_CODE, &code);
    return static_cast<int>(code);
  }

  [[noreturn]] void fail(const std::string& what, bool transient) const {
    throw TransportError(fmt::format("{}: {}", origin_, what), transient);
  }

  static std::size_t hear_header(char* /*line*/, std::size_t /*one*/, std::size_t size,
                                 void* self) {
    static_cast<Exchange*>(self)->silence_ = {};
    return size;
  }

  /// An exception must not cross libcurl's C frames, so it waits until they have returned.
  static std::size_t deliver(char* data, std::size_t /*one*/, std::size_t size, void* self) {
    auto* exchange = static_cast<Exchange*>(self);
    try {
      exchange->take_body({data, size});
      exchange->silence_ = {};
      return size;
    } catch (...) {
      exchange->thrown_ = std::current_exception();
      return 0;
    }
  }

  void take_body(std::string_view piece) {
    received_ += piece.size();
    if (received_ > request_.max_reply_bytes) {
      fail(fmt::format("the reply is longer than {} bytes", request_.max_reply_bytes), false);
    }
    response_.status = status();
    if (request_.on_data && response_.ok()) {
      request_.on_data(piece);
    } else {
      response_.body += piece;
    }
  }

  const Request& request_;
  std::string origin_;
  Owned<curl_slist, curl_slist_free_all> headers_;
  Owned<CURL, curl_easy_cleanup> easy_{curl_easy_init()};
  Owned<CURLM, curl_multi_cleanup> multi_{curl_multi_init()};
  Response response_;
  std::size_t received_ = 0;
  harness::Stopwatch silence_;
  std::exception_ptr thrown_;
};

}  // namespace

std::string Response::header(const std::string& lower_case_name) const {
  const auto found = headers.find(lower_case_name);
  return found != headers.end() ? found->second : "";
}

std::optional<double> Response::number(const std::string& lower_case_name) const {
  const std::optional<double> value = number_in(header(lower_case_name));
  return value && std::isfinite(*value) ? value : std::nullopt;
}

Response send(const Request& request) {
  const std::string origin = origin_of(request.url);
  if (origin.empty()) {
    throw TransportError("the server's address is not of the form http(s)://host/path", false);
  }
  std::string url = request.url;
  for (int hop = 0; hop <= kMaxRedirects; ++hop) {
    Exchange exchange(request, url);
    Response response = exchange.run();
    url = exchange.redirect();
    if (url.empty()) return response;
    if (origin_of(url) != origin) {
      throw TransportError(fmt::format("{} redirects to another server ({}), which gets no "
                                       "credentials; if that one is right, give its address",
                                       origin, origin_of(url)),
                           false);
    }
  }
  throw TransportError(fmt::format("{} redirects more than {} times", origin, kMaxRedirects),
                       false);
}

void pause(double seconds) {
  for (const harness::Stopwatch watch; watch.seconds() < seconds;) {
    harness::readable_within_tick(-1);
  }
}

std::string origin_of(const std::string& url) {
  const Owned<CURLU, curl_url_cleanup> parsed(curl_url());
  if (curl_url_set(parsed.get(), CURLUPART_URL, url.c_str(), 0) != CURLUE_OK) return "";
  const auto part = [&](CURLUPart which) {
    char* text = nullptr;
    curl_url_get(parsed.get(), which, &text, CURLU_DEFAULT_PORT);
    const Owned<char, curl_free> owned(text);
    return lowered(text != nullptr ? text : "");
  };
  const std::string scheme = part(CURLUPART_SCHEME);
  if (scheme != "http" && scheme != "https") return "";
  return fmt::format("{}://{}:{}", scheme, part(CURLUPART_HOST), part(CURLUPART_PORT));
}

std::string encoded(std::string_view text) {
  if (text.empty()) return "";
  const Owned<char, curl_free> escaped(
      curl_easy_escape(nullptr, text.data(), static_cast<int>(text.size())));
  return escaped.get();
}

std::string decoded(std::string_view text) {
  if (text.empty()) return "";
  int size = 0;
  const Owned<char, curl_free> plain(
      curl_easy_unescape(nullptr, text.data(), static_cast<int>(text.size()), &size));
  return {plain.get(), static_cast<std::size_t>(size)};
}

}  // namespace kg::http
