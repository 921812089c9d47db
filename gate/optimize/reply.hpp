#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace kg::optimize {

enum class Protocol { anthropic, openai };

struct Tokens {
  std::int64_t input = 0;
  /// With the thinking, which is billed as output.
  std::int64_t output = 0;
  bool operator==(const Tokens&) const = default;
};

/// What a response's body says. HTTP 200 promises none of it.
struct Reply {
  enum class Ending {
    finished,  ///< the model ended its turn: the only ending whose code is used
    stopped,   ///< for another reason, which `reason` names: a token limit, a refusal
    cut_off,   ///< the body ends before the reply does, or is not in the protocol
    error,     ///< `reason` is the error's type, and `text` its message
  };
  Ending ending = Ending::cut_off;
  std::string reason;
  /// What a refusal says for itself.
  std::string explanation;
  /// Without the thinking.
  std::string text;
  Tokens tokens;
};

bool is_refusal(const Reply& reply);

/// Reads a stream of server-sent events, or one JSON document. Takes any bytes.
Reply decode(Protocol protocol, std::string_view body);

}  // namespace kg::optimize
