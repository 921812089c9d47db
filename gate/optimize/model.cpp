#include "gate/optimize/model.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstdlib>
#include <nlohmann/json.hpp>

#include "gate/http/client.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"

namespace kg::optimize {
namespace {

using Json = nlohmann::json;

constexpr int kAttempts = 5;
/// Thinking counts against the limit.
constexpr int kAnthropicMaxTokens = 64000;
constexpr double kLongestPause = 60;
constexpr double kCallSeconds = 3600;
/// A local server is silent while it reads the prompt.
constexpr double kSilenceSeconds = 600;
constexpr std::size_t kMaxBodyBytes = std::size_t{64} << 20;
constexpr std::size_t kMessageWidth = 400;
constexpr const char* kNewLimitName = "max_completion_tokens";

std::string value_of(const harness::Environment& environment, const std::string& name) {
  const auto found = environment.find(name);
  return found == environment.end() ? "" : trimmed(found->second);
}

/// A server may quote the key. A local server's stand-in, such as `none`, is no secret, and may
/// well be a word of the code.
std::string without_key(std::string text, const std::string& key) {
  const bool word = std::ranges::all_of(key, [](unsigned char c) { return std::isalpha(c) != 0; });
  if (key.size() < (word ? 16 : 8)) return text;
  return replaced(std::move(text), key, "[key]");
}

/// From the variables that Anthropic's own client reads. Names are in lower case.
std::map<std::string, std::string> anthropic_headers(const harness::Environment& environment) {
  std::map<std::string, std::string> headers{{"anthropic-version", "2023-06-01"}};
  const std::string key = value_of(environment, "ANTHROPIC_API_KEY");
  if (key.empty()) {
    headers["authorization"] = "Bearer " + value_of(environment, "ANTHROPIC_AUTH_TOKEN");
  } else {
    headers["x-api-key"] = key;
  }
  const std::string workspace = value_of(environment, "ANTHROPIC_WORKSPACE_ID");
  if (!workspace.empty()) headers["anthropic-workspace-id"] = workspace;
  for (const std::string& line : split(value_of(environment, "ANTHROPIC_CUSTOM_HEADERS"), '\n')) {
    if (trimmed(line).empty()) continue;
    const std::size_t colon = line.find(':');
    const std::string name = lowered(trimmed(line.substr(0, colon)));
    if (colon == std::string::npos || name.empty() ||
        name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789-_") != std::string::npos) {
      throw UsageError("ANTHROPIC_CUSTOM_HEADERS takes one `Name: value` on each line");
    }
    headers[name] = trimmed(line.substr(colon + 1));
  }
  return headers;
}

http::Request request_for(const Model& model, const Prompt& prompt, const char* limit_name) {
  http::Request request{.method = "POST",
                        .url = model.url,
                        .headers = model.headers,
                        .timeout_seconds = kCallSeconds,
                        .silence_seconds = kSilenceSeconds};
  request.headers["Content-Type"] = "application/json";
  // No temperature or thinking budget: current Claude models refuse both.
  Json body{{"model", model.name}, {"stream", true}, {"messages", Json::array()}};
  if (model.max_tokens) body[limit_name] = *model.max_tokens;
  if (model.protocol == Protocol::anthropic) {
    body["system"] = prompt.system;
    if (!model.effort.empty()) body["output_config"]["effort"] = model.effort;
  } else {
    body["messages"].push_back({{"role", "system"}, {"content", prompt.system}});
    body["stream_options"]["include_usage"] = true;
    if (!model.effort.empty()) body["reasoning_effort"] = model.effort;
  }
  body["messages"].push_back({{"role", "user"}, {"content", prompt.user}});
  request.body = body.dump(-1, ' ', false, Json::error_handler_t::replace);
  return request;
}

struct Attempt {
  std::string body;
  /// Empty on success.
  std::string failure;
  bool retry = false;
  /// The fault is in the request, the key or the address.
  bool rejected = false;
  bool cut_off = false;
  std::optional<double> pause;
};

std::string error_in(const Reply& reply, const std::string& body) {
  const bool typed = reply.ending == Reply::Ending::error;
  const std::string text = typed ? joined({reply.reason, reply.text}, ": ") : body;
  return clipped(plain_text(text), kMessageWidth);
}

Attempt refused(const Model& model, const http::Response& response) {
  const int status = response.status;
  Attempt attempt{.body = without_key(response.body, model.key)};
  attempt.failure = fmt::format("HTTP {}: {}", status,
                                error_in(decode(model.protocol, attempt.body), attempt.body));
  const bool passing = status == 408 || status == 409 || status == 429 || status >= 500;
  const std::string advice = response.header("x-should-retry");
  attempt.retry = advice.empty() ? passing : advice == "true";
  attempt.rejected = !passing && !attempt.retry;
  if (const auto seconds = response.number("retry-after"); seconds && *seconds >= 0) {
    attempt.pause = std::min(*seconds, kLongestPause);
  }
  return attempt;
}

Attempt call_once(const Model& model, http::Request request, Progress& progress) {
  std::string received;
  request.on_tick = [&] { progress.tick(); };
  request.on_data = [&](std::string_view piece) {
    received += piece;
    if (received.size() > kMaxBodyBytes) throw http::TransportError("the reply has no end", false);
    progress.update(bytes(received.size()) + " received", std::nullopt);
  };
  Attempt attempt{.failure = "the reply was cut off, or is not in this provider's protocol",
                  .retry = true,
                  .cut_off = true};
  try {
    const http::Response response = http::send(request);
    if (!response.ok()) return refused(model, response);
  } catch (const http::TransportError& error) {
    attempt = {.failure = error.what(), .retry = error.transient, .cut_off = !received.empty()};
  }
  attempt.body = without_key(std::move(received), model.key);
  const Reply reply = decode(model.protocol, attempt.body);
  if (reply.ending == Reply::Ending::cut_off) return attempt;
  if (reply.ending != Reply::Ending::error) return {.body = attempt.body};

  const auto final_types = {"invalid_request_error", "authentication_error", "billing_error",
                            "permission_error",      "not_found_error",      "request_too_large"};
  const bool rejected = std::ranges::find(final_types, reply.reason) != final_types.end();
  return {attempt.body, error_in(reply, attempt.body), !rejected, rejected};
}

}  // namespace

Model find_model(const ModelOptions& options, const harness::Environment& environment) {
  const bool anthropic = options.provider == "anthropic";
  if (!anthropic && options.provider != "openai") {
    throw UsageError(
        fmt::format("--provider is anthropic or openai, not \"{}\"", options.provider));
  }
  if (options.max_tokens.value_or(1) < 1) throw UsageError("--max-tokens must be 1 or more");
  const std::string prefix = anthropic ? "ANTHROPIC" : "OPENAI";
  Model model{.protocol = anthropic ? Protocol::anthropic : Protocol::openai,
              .name = options.model,
              .url = options.base_url,
              .key = value_of(environment, prefix + "_API_KEY"),
              .effort = options.effort,
              .max_tokens = options.max_tokens};
  if (model.url.empty()) model.url = value_of(environment, prefix + "_BASE_URL");
  if (!anthropic && !model.key.empty()) model.headers["Authorization"] = "Bearer " + model.key;
  if (anthropic) {
    model.headers = anthropic_headers(environment);
    if (model.key.empty()) model.key = value_of(environment, "ANTHROPIC_AUTH_TOKEN");
    if (model.key.empty()) {
      throw UsageError(
          "ANTHROPIC_API_KEY is not set; export it, or use a local model with --provider openai");
    }
    if (model.url.empty()) model.url = "https://api.anthropic.com";
    if (model.name.empty()) model.name = kDefaultModel;
    if (!model.max_tokens) model.max_tokens = kAnthropicMaxTokens;
  } else if (model.url.empty() || model.name.empty()) {
    throw UsageError(
        "--provider openai needs --model, and --base-url (or OPENAI_BASE_URL) such as "
        "http://localhost:8080/v1");
  }
  if (std::ranges::any_of(model.key, [](unsigned char c) { return std::isprint(c) == 0; })) {
    throw UsageError(prefix +
                     "_API_KEY holds a character that no key has; set it to the key alone");
  }
  if (http::origin_of(model.url).empty()) {
    throw UsageError(fmt::format(
        "the model's base URL is no http(s) address; mend --base-url or {}_BASE_URL", prefix));
  }
  model.url.erase(model.url.find_last_not_of('/') + 1);
  model.url += anthropic ? "/v1/messages" : "/chat/completions";
  return model;
}

std::string ask(const Model& model, const Prompt& prompt, const OnFailedCall& on_failure,
                Progress& progress) {
  const char* limit_name = "max_tokens";
  for (int number = 1;; ++number) {
    Attempt attempt = call_once(model, request_for(model, prompt, limit_name), progress);
    // OpenAI's reasoning models know the limit by a name that many local servers do not.
    if (attempt.rejected && model.protocol == Protocol::openai && model.max_tokens &&
        attempt.failure.find(kNewLimitName) != std::string::npos) {
      limit_name = kNewLimitName;
      attempt.retry = true;
    }
    const bool last = !attempt.retry || number == kAttempts;
    if (attempt.failure.empty() || (last && attempt.cut_off)) return attempt.body;
    on_failure(attempt.failure, attempt.body);
    if (last && attempt.rejected) {
      const bool workspace = attempt.failure.find("workspace") != std::string::npos;
      throw UsageError(fmt::format(
          "{} rejected the call ({}); check {}the key, --model, --base-url and --max-tokens",
          http::origin_of(model.url), attempt.failure,
          workspace ? "ANTHROPIC_WORKSPACE_ID, " : ""));
    }
    if (last) {
      throw std::runtime_error(
          fmt::format("no reply from {} after {} ({}); run the same command again to resume",
                      http::origin_of(model.url),
                      counted(static_cast<std::size_t>(number), "attempt"), attempt.failure));
    }
    const double pause = attempt.pause.value_or(std::ldexp(0.5, number - 1));
    progress.begin(fmt::format("asking again, after {}", attempt.failure), std::nullopt);
    http::pause(pause);
  }
}

}  // namespace kg::optimize
