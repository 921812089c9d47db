#include "gate/optimize/reply.hpp"

#include <algorithm>
#include <vector>

#include "gate/http/json.hpp"
#include "gate/support/text.hpp"

namespace kg::optimize {
namespace {

using Ending = Reply::Ending;

/// Counts are cumulative, so a later one replaces an earlier one.
void read_count(const http::Json& usage, const char* key, std::int64_t& count) {
  constexpr std::int64_t kAbsurd = std::int64_t{1} << 40;
  const std::int64_t value = usage.number(key);
  if (value > 0 && value < kAbsurd) count = value;
}

/// The data of each server-sent event. Both protocols repeat the event's name inside it.
std::vector<std::string> events_in(std::string_view body) {
  std::vector<std::string> events(1);
  for (std::string_view line : lines_of(body)) {
    line = line.substr(0, line.find_last_not_of("\r\n") + 1);
    if (line.empty()) events.emplace_back();
    if (!line.starts_with("data:")) continue;
    line.remove_prefix(line.starts_with("data: ") ? 6 : 5);
    events.back().append(events.back().empty() ? "" : "\n").append(line);
  }
  std::erase(events, "");
  return events;
}

/// Each of these takes one event, and says whether the stream is complete with it.
bool read_anthropic(const http::Json& event, Reply& reply) {
  const auto read_block = [&](const http::Json& block) {
    const std::string type = block.text("/type");
    if (type == "text" || type == "text_delta") reply.text += block.text("/text");
  };
  const auto read_ending = [&](const http::Json& message, const http::Json& usage) {
    if (auto reason = message.text("/stop_reason"); !reason.empty()) reply.reason = reason;
    reply.explanation += joined(
        {message.text("/stop_details/category"), message.text("/stop_details/explanation")}, ": ");
    read_count(usage, "/input_tokens", reply.tokens.input);
    read_count(usage, "/output_tokens", reply.tokens.output);
  };
  const std::string type = event.text("/type");
  if (type == "message_start") read_ending({}, event.at("/message/usage"));
  if (type == "content_block_start") read_block(event.at("/content_block"));
  if (type == "content_block_delta") read_block(event.at("/delta"));
  if (type == "message_delta") read_ending(event.at("/delta"), event.at("/usage"));
  if (type == "message") {
    for (const http::Json& block : event.items("/content")) read_block(block);
    read_ending(event, event.at("/usage"));
  }
  return type == "message_stop" || type == "message";
}

bool read_openai(const http::Json& event, Reply& reply) {
  for (const http::Json& choice : event.items("/choices")) {
    for (const http::Json& said : {choice.at("/delta"), choice.at("/message")}) {
      reply.text += said.text("/content");
      // Some services send a list of parts, with the thinking among them.
      for (const http::Json& part : said.items("/content")) {
        if (part.text("/type") == "text") reply.text += part.text("/text");
      }
      reply.explanation += said.text("/refusal");
    }
    if (auto reason = choice.text("/finish_reason"); !reason.empty()) reply.reason = reason;
  }
  read_count(event.at("/usage"), "/prompt_tokens", reply.tokens.input);
  read_count(event.at("/usage"), "/completion_tokens", reply.tokens.output);
  // Not every server sends `[DONE]`.
  return !reply.reason.empty();
}

/// Local reasoning models may think inline, and their drafts hold code too.
std::string without_thinking(const std::string& text) {
  constexpr std::string_view kClose = "</think>";
  const std::size_t close = text.find(kClose);
  if (close != std::string::npos) return text.substr(close + kClose.size());
  return text.starts_with("<think>") ? "" : text;
}

}  // namespace

bool is_refusal(const Reply& reply) {
  return reply.ending == Ending::stopped &&
         (reply.reason == "refusal" || reply.reason == "content_filter");
}

Reply decode(Protocol protocol, std::string_view body) {
  const bool anthropic = protocol == Protocol::anthropic;
  std::vector<std::string> events = events_in(body);
  if (events.empty()) events.emplace_back(body);

  Reply reply;
  bool complete = false;
  for (const std::string& data : events) {
    if (data == "[DONE]") break;
    const http::Json event = http::Json::parse(data);
    // Skipping a damaged event could drop a line from the middle of the code.
    if (event.is_null() && data != "null") return reply;
    if (const http::Json error = event.at("/error"); !error.is_null()) {
      reply.ending = Ending::error;
      reply.reason = error.text("/type");
      reply.text = error.text() + error.text("/message");
      return reply;
    }
    complete = (anthropic ? read_anthropic(event, reply) : read_openai(event, reply)) || complete;
  }
  if (complete) {
    if (!anthropic && !reply.explanation.empty()) reply.reason = "refusal";
    const bool finished =
        anthropic ? reply.reason == "end_turn" : reply.reason == "stop" || reply.reason == "eos";
    reply.ending = finished ? Ending::finished : Ending::stopped;
  }
  if (!anthropic) reply.text = without_thinking(reply.text);
  return reply;
}

}  // namespace kg::optimize
