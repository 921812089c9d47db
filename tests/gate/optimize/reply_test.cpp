#include "gate/optimize/reply.hpp"

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include "gate/optimize/code_block.hpp"
#include "gate/optimize/model.hpp"
#include "gate/support/text.hpp"

using namespace kg::optimize;
using kg::replaced;
using Ending = Reply::Ending;

namespace {

const std::string kAnthropic = R"(event: message_start
data: {"type":"message_start","message":{"usage":{"input_tokens":11,"output_tokens":1}}}

data: {"type":"content_block_delta","delta":{"type":"thinking_delta","thinking":"hm"}}

: comment
data: {"type":"ping"}

data:{"type":"content_block_delta",
data: "delta":{"type":"text_delta","text":"one "}}

data: {"type":"content_block_delta","delta":{"type":"text_delta","text":"two"}}

data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":7}}

data: {"type":"message_stop"})";

Reply whole_openai(const std::string& content) {
  return decode(Protocol::openai,
                R"({"choices":[{"finish_reason":"stop","message":{"content":)" + content + "}}]}");
}

}  // namespace

TEST_CASE("a stream gives its text without the thinking, and its final counts") {
  const Reply reply = decode(Protocol::anthropic, kAnthropic);
  CHECK(reply.ending == Ending::finished);
  CHECK(reply.text == "one two");
  CHECK(reply.tokens == Tokens{11, 7});
}

TEST_CASE("no part of a stream, and no stream with a damaged event, is a finished reply") {
  for (std::size_t size = 0; size < kAnthropic.size(); ++size) {
    REQUIRE(decode(Protocol::anthropic, kAnthropic.substr(0, size)).ending == Ending::cut_off);
  }
  CHECK(decode(Protocol::anthropic, replaced(kAnthropic, "one \"", "")).ending == Ending::cut_off);
  CHECK(decode(Protocol::openai, kAnthropic).ending == Ending::cut_off);
}

TEST_CASE("only the end of the model's turn finishes a reply") {
  for (const char* reason : {"max_tokens", "refusal", "pause_turn", "tool_use", "stop", "new"}) {
    const Reply reply = decode(Protocol::anthropic, replaced(kAnthropic, "end_turn", reason));
    CHECK(reply.ending == Ending::stopped);
    CHECK(reply.reason == reason);
  }
}

TEST_CASE("an error is read from a stream and from a document") {
  const std::string error = R"({"type":"error","error":{"type":"api_error","message":"oh"}})";
  for (const std::string& body : {error, replaced(kAnthropic, R"({"type":"ping"})", error)}) {
    const Reply reply = decode(Protocol::anthropic, body);
    CHECK(reply.ending == Ending::error);
    CHECK(reply.reason == "api_error");
    CHECK(reply.text == "oh");
  }
  CHECK(decode(Protocol::openai, R"({"error":"loading"})").text == "loading");
}

TEST_CASE("a local server may not stream, may think inline and may say nothing") {
  CHECK(whole_openai(R"("<think>draft</think>answer")").text == "answer");
  CHECK(whole_openai(R"("<think>draft")").text.empty());
  CHECK(whole_openai("null").ending == Ending::finished);
}

TEST_CASE("a service may end with eos, and may send a list of parts") {
  const Reply reply = decode(Protocol::openai, R"({"choices":[{"finish_reason":"eos","delta":{
      "content":[{"type":"thinking","text":"draft"},{"type":"text","text":"answer"}]}}]})");
  CHECK(reply.ending == Ending::finished);
  CHECK(reply.text == "answer");
}

TEST_CASE("a refusal keeps its reason") {
  const Reply classified = decode(
      Protocol::anthropic,
      replaced(kAnthropic, R"("end_turn")",
               R"("refusal","stop_details":{"category":"frontier_llm","explanation":"why"})"));
  CHECK(is_refusal(classified));
  CHECK(classified.explanation == "frontier_llm: why");
  const Reply declined = whole_openai(R"(null,"refusal":"I cannot")");
  CHECK(is_refusal(declined));
  CHECK(declined.explanation == "I cannot");
}

TEST_CASE("Anthropic's variables for a workspace, a bearer token and further headers are sent") {
  const Model model = find_model({}, {{"ANTHROPIC_AUTH_TOKEN", "secret"},
                                      {"ANTHROPIC_WORKSPACE_ID", "wrkspc_1"},
                                      {"ANTHROPIC_CUSTOM_HEADERS", "X-Team: a:b\r\n\r\nX-Two:2"}});
  CHECK(model.headers == decltype(model.headers){{"anthropic-version", "2023-06-01"},
                                                 {"anthropic-workspace-id", "wrkspc_1"},
                                                 {"authorization", "Bearer secret"},
                                                 {"x-team", "a:b"},
                                                 {"x-two", "2"}});
  CHECK_THROWS(find_model({}, {{"ANTHROPIC_API_KEY", "k"}, {"ANTHROPIC_CUSTOM_HEADERS", "bare"}}));
}

TEST_CASE("the candidate is the longest closed block in the file's language") {
  const auto code = [](const char* reply) { return code_in(reply, "k.py").value_or("none"); };
  CHECK(code("```python\na\n```\nuse:\n```sh\nlonger\n```\n```\nlonger\n```") == "a\n");
  CHECK(code("```py\nshort\n```\n```Python title=k.py\nthe longer\n```\n") == "the longer\n");
  CHECK(code("~~~\r\na\r\n~~~\r\n") == "a\r\n");
  CHECK(code("1. so:\n   ```python\n   if a:\n     b\n   ```") == "if a:\n  b\n");
  CHECK(code("```python\n'''\n    ```\n'''\n```") == "'''\n    ```\n'''\n");
  for (const char* none :
       {"", "prose", "```python\na\n", "```python\n \n```", "```diff\n-a\n```"}) {
    CHECK(code(none) == "none");
  }
}

TEST_CASE("any text comes back from its fence byte for byte") {
  const auto parts = rc::gen::container<std::vector<std::string>>(
      rc::gen::oneOf(rc::gen::element<std::string>("```", "`", "~~~", "\n", "\r", " ", "python"),
                     rc::gen::arbitrary<std::string>()));
  CHECK(rc::check([&] {
    std::string text;
    for (const std::string& part : *parts) text += part;
    text += "x\n";
    RC_ASSERT(code_in("Here:\n" + fenced(text, "k.cu"), "k.cu").value_or("") == text);
  }));
}

TEST_CASE("arbitrary bytes in a stream never throw, and never add text") {
  CHECK(rc::check([](const std::string& noise) {
    const std::string body = replaced(kAnthropic, R"({"type":"ping"})", noise);
    const Reply reply = decode(Protocol::anthropic, body);
    RC_ASSERT(reply.ending != Ending::finished || reply.text == "one two");
    RC_ASSERT(decode(Protocol::openai, body).text.empty());
  }));
}
