#include "gate/optimize/reply.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <vector>

#include "gate/optimize/code_block.hpp"

namespace kg::optimize {
namespace {

using Json = nlohmann::json;
using Ending = Reply::Ending;

/// Servers differ in what they leave out or set to null, so a missing part reads as null.
const Json& part(const Json& object, const char* key) {
  static const Json kNull;
  const auto found = object.find(key);
  return found != object.end() ? *found : kNull;
}

std::string text_of(const Json& object, const char* key) {
  const Json& value = part(object, key);
  return value.is_string() ? value.get<std::string>() : "";
}

/// Counts are cumulative, so a later one replaces an earlier one.
void read_count(const Json& usage, const char* key, std::int64_t& count) {
  constexpr std::uint64_t kAbsurd = std::uint64_t{1} << 40;
  const Json& value = part(usage, key);
  if (value.is_number_unsigned() && value.get<std::uint64_t>() < kAbsurd) {
    count = value.get<std::int64_t>();
  }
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
bool read_anthropic(const Json& event, Reply& reply) {
  const auto read_block = [&](const Json& block) {
    const std::string type = text_of(block, "type");
    if (type == "text" || type == "text_delta") reply.text += text_of(block, "text");
  };
  const auto read_ending = [&](const Json& message, const Json& usage) {
    if (auto reason = text_of(message, "stop_reason"); !reason.empty()) reply.reason = reason;
    read_count(usage, "input_tokens", reply.tokens.input);
    read_count(usage, "output_tokens", reply.tokens.output);
  };
  const std::string type = text_of(event, "type");
  if (type == "message_start") read_ending({}, part(part(event, "message"), "usage"));
  if (type == "content_block_start") read_block(part(event, "content_block"));
  if (type == "content_block_delta") read_block(part(event, "delta"));
  if (type == "message_delta") read_ending(part(event, "delta"), part(event, "usage"));
  if (type == "message") {
    for (const Json& block : part(event, "content")) read_block(block);
    read_ending(event, part(event, "usage"));
  }
  return type == "message_stop" || type == "message";
}

bool read_openai(const Json& event, Reply& reply) {
  for (const Json& choice : part(event, "choices")) {
    for (const char* key : {"delta", "message"})
      reply.text += text_of(part(choice, key), "content");
    if (auto reason = text_of(choice, "finish_reason"); !reason.empty()) reply.reason = reason;
  }
  read_count(part(event, "usage"), "prompt_tokens", reply.tokens.input);
  read_count(part(event, "usage"), "completion_tokens", reply.tokens.output);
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

Reply decode(Protocol protocol, std::string_view body) {
  const bool anthropic = protocol == Protocol::anthropic;
  std::vector<std::string> events = events_in(body);
  if (events.empty()) events.emplace_back(body);

  Reply reply;
  bool complete = false;
  for (const std::string& data : events) {
    if (data == "[DONE]") break;
    const Json event = Json::parse(data, nullptr, false);
    // Skipping a damaged event could drop a line from the middle of the code.
    if (event.is_discarded()) return reply;
    if (const Json& error = part(event, "error"); !error.is_null()) {
      reply.ending = Ending::error;
      reply.reason = text_of(error, "type");
      reply.text = error.is_string() ? error.get<std::string>() : text_of(error, "message");
      return reply;
    }
    complete = (anthropic ? read_anthropic(event, reply) : read_openai(event, reply)) || complete;
  }
  if (complete) {
    const bool finished = reply.reason == (anthropic ? "end_turn" : "stop");
    reply.ending = finished ? Ending::finished : Ending::stopped;
  }
  if (!anthropic) reply.text = without_thinking(reply.text);
  return reply;
}

}  // namespace kg::optimize
