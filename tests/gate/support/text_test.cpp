#include "gate/support/text.hpp"

#include <doctest/doctest.h>
#include <rapidcheck.h>
#include "gate/support/secrets.hpp"

namespace kg {

TEST_CASE("splitting leaves out empty parts, and lines keep their ends") {
  CHECK(split(":a::b c:", ':') == std::vector<std::string>{"a", "b c"});
  CHECK(lines_of("a\r\n\nb") == std::vector<std::string_view>{"a\r\n", "\n", "b"});
  CHECK(trimmed(" \t a b\r\n") == "a b");
  CHECK(trimmed(" \n").empty());
  CHECK(lowered("GiB É") == "gib É");
}

TEST_CASE("overlong forms, surrogates and cut characters are not UTF-8") {
  CHECK(is_utf8("µs → 😀"));
  for (const char* bad :
       {"\xC0\xAF", "\xE0\x80\xAF", "\xED\xA0\x80", "\xF4\x90\x80\x80", "\xE2\x86", "\x80"}) {
    CHECK_FALSE(is_utf8(bad));
  }
  CHECK(plain_text("a\xE2\x86z") == "a\uFFFD\uFFFDz");
}

TEST_CASE("any bytes become one line of UTF-8") {
  CHECK(rc::check([](const std::string& bytes) {
    const std::string line = plain_text(bytes);
    RC_ASSERT(is_utf8(line) && line.find_first_of("\r\n\x1b") == std::string::npos);
  }));
}

TEST_CASE("a secret is hidden in text and JSON, and a stand-in or a setting is no secret") {
  const std::vector<std::string> secrets = secrets_among({{"HF_TOKEN", "hf_a\"b0123456\n"},
                                                          {"OPENAI_API_KEY", "lm-studio"},
                                                          {"MAX_TOKEN", "10000000"},
                                                          {"CACHE_KEY", "0123abcd0123"}});
  REQUIRE(secrets.size() == 1);
  set_secrets(secrets);
  CHECK(plain_text("at hf_a\"b\x1b[1m0123456.") == "at (token).");
  CHECK(inert_json(R"(["hf_a\"b0123456", "###[error]"])") == R"x(["(token)", "##\u0023[error]"])x");
  set_secrets({});
}

}  // namespace kg
