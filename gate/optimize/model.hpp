#pragma once

#include <functional>
#include <optional>
#include <string>

#include <map>
#include "gate/optimize/prompt.hpp"
#include "gate/optimize/reply.hpp"
#include "gate/support/progress.hpp"
#include "harness/process/environment.hpp"

namespace kg::optimize {

inline constexpr const char* kDefaultModel = "claude-opus-5-6";

struct ModelOptions {
  std::string provider = "anthropic";
  /// Empty: the provider's default, for each of these.
  std::string model;
  std::string base_url;
  std::string effort;
  std::optional<int> max_tokens;
};

struct Model {
  Protocol protocol = Protocol::anthropic;
  std::string name;
  /// Where to post.
  std::string url;
  std::string key;
  std::string effort;
  std::optional<int> max_tokens;
  /// The key's, and any others that the environment asks for.
  std::map<std::string, std::string> headers;
};

/// Throws UsageError on a missing key, address or name.
Model find_model(const ModelOptions& options, const harness::Environment& environment);

/// Hears why an attempt gave no reply, and the body that came instead.
using OnFailedCall = std::function<void(const std::string& why, const std::string& body)>;

/// One streamed, single-turn call, with retries. Gives the raw body, for decode(); where every
/// attempt was cut off, the last one's. No body or message holds the key.
/// Throws UsageError when the server rejects the request, and runtime_error when it stays away.
std::string ask(const Model& model, const Prompt& prompt, const OnFailedCall& on_failure,
                Progress& progress);

}  // namespace kg::optimize
