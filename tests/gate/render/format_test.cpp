#include "gate/support/format.hpp"

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>

#include "gate/report/json.hpp"

namespace kg::render {
namespace {

TEST_CASE("numbers keep three digits, also where rounding changes the unit") {
  CHECK(duration(812) == "812 ns");
  CHECK(duration(999.7) == "1.00 µs");
  CHECK(duration(9.996e6) == "10.0 ms");
  CHECK(duration(1.5e9) == "1.50 s");
  CHECK(duration(NAN) == "-");
  CHECK(bytes(512) == "512 B");
  CHECK(bytes(8 << 20) == "8.00 MiB");
  CHECK(ratio(4.208) == "4.21x");
  CHECK(ratio(0.95) == "0.95x");
  CHECK(wall_time(59.7) == "1 min");
  CHECK(wall_time(200) == "3 min 20 s");
  CHECK(wall_time(3900) == "1 h 5 min");
}

TEST_CASE("shares, probabilities and money") {
  CHECK(percent(0.3762) == "37.6%");
  CHECK(percent(1) == "100%");
  CHECK(percent(-1e-9) == "0%");
  CHECK(signed_percent(0.051) == "+5.1%");
  CHECK(probability(0) == "<0.1%");
  CHECK(probability(1) == ">99.9%");
  CHECK(money(1234567.4, "$") == "$1,234,567");
  CHECK(money(-0.5, "€") == "-€0.50");
  CHECK(money(2816.6, "EUR") == "2,817 EUR");
}

TEST_CASE("a kernel's text cannot steer a terminal or a CI runner") {
  CHECK(plain_text("aten::mm é 日本") == "aten::mm é 日本");
  CHECK(plain_text("  ::error::x") == "  : :error::x");
  CHECK(plain_text("\u00a0::error::x") == "\u00a0: :error::x");
  CHECK(plain_text("a ##[error]b ##vso[c") == "a # #[error]b # #vso[c");
  CHECK(plain_text("\x1b[1;31mred\x1b[0m") == "red");
  CHECK(plain_text(":\x1b[m:error::") == ": :error::");
  CHECK(plain_text("\x1b]0;title\a\r") == "\\x1b]0;title\\x07 ");
  CHECK(plain_text("\u009b\xc0\xaf") == "\\u009b\uFFFD\uFFFD");
  CHECK(plain_lines("a\r\n\n::b\n\n") == std::vector<std::string>{"a", "", ": :b"});
  CHECK(html_escape("<a href='x'>&\"") == "&lt;a href=&#39;x&#39;&gt;&amp;&quot;");
  CHECK(shell_word("attention:speed") == "attention:speed");
  CHECK(shell_word("it's:*") == R"('it'\''s:*')");
}

TEST_CASE("plain text is valid UTF-8 without controls, and is left alone a second time") {
  const auto pieces = rc::gen::container<std::vector<std::string>>(
      rc::gen::oneOf(rc::gen::arbitrary<std::string>(),
                     rc::gen::element<std::string>(":", "#", "[", " ", "\x1b[", "m", "é",
                                                   "\xf0\x9f", "\xed\xa0\x80")));
  CHECK(rc::check([&] {
    const std::string text = plain_text(joined(*pieces, ""));
    RC_ASSERT(std::ranges::none_of(text, [](unsigned char c) { return c < 0x20 || c == 0x7f; }));
    RC_ASSERT(plain_text(text) == text);
    // The JSON library replaces what is not UTF-8.
    RC_ASSERT(report::from_json(report::to_json(report::Report{.version = text})).version == text);
    const auto width = *rc::gen::inRange<std::size_t>(0, 40);
    RC_ASSERT(width_of(clipped(text, width)) == std::min(width, width_of(text)));
  }));
}

}  // namespace
}  // namespace kg::render
