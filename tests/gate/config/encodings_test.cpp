#include <doctest/doctest.h>

#include "gate/config/node.hpp"

namespace kg::config {
namespace {

/// For characters below U+10000.
std::string in_wide_units(std::u16string_view text, std::size_t width, bool big_endian) {
  std::string bytes;
  for (const char16_t character : text) {
    std::string unit{static_cast<char>(character & 0xFFU), static_cast<char>(character >> 8U)};
    unit.resize(width);
    bytes += big_endian ? std::string(unit.rbegin(), unit.rend()) : unit;
  }
  return bytes;
}

void check_each_encoding(const std::u16string& text) {
  for (const std::size_t width : {2, 4}) {
    for (const bool big_endian : {false, true}) {
      const Node root = load(in_wide_units(text, width, big_endian), "wide.yml");
      const std::vector<Node>& entries = root.children.at(0).children;
      CHECK(entries.at(0).scalar == "x 加上");
      CHECK(entries.at(1).scalar == "one\ntwo\n");
      CHECK(entries.at(1).key_place.line == 3);
    }
  }
}

}  // namespace

TEST_CASE("UTF-16 and UTF-32 read with any line ends, with or without a byte order mark") {
  for (const char16_t* mark : {u"", u"\uFEFF"}) {
    for (const char16_t* line_end : {u"\n", u"\r\n", u"\r"}) {
      std::u16string text = mark;
      for (const char16_t* line :
           {u"a:", u"\u00A0\u00A0b:\u00A0x 加上", u"  c: |", u"    one", u"    two"}) {
        text.append(line).append(line_end);
      }
      check_each_encoding(text);
    }
  }
}

TEST_CASE("a character beyond the first plane survives UTF-16") {
  CHECK(load(in_wide_units(u"a: \U0001F600", 2, false), "wide.yml").children.at(0).scalar ==
        "\U0001F600");
}

TEST_CASE("a no-break space stays what it is between quotes, and only there") {
  const Node root =
      load("a:\u00A0'é\u00A0''x'\nb: &b \"1\u00A0\\\"2\n\u00A0 3\"\nc: 1\u00A02\n", "k.yml");
  CHECK(root.children.at(0).scalar == "é\u00A0'x");
  CHECK(root.children.at(1).scalar == "1\u00A0\"2 3");
  CHECK(root.children.at(2).scalar == "1 2");
}

TEST_CASE("a quote that is left open is refused where it starts") {
  for (const std::string text :
       {"a:\n  b: \"fast\nc: 1\n", "a:\n  b: 'it''s\n", "a:\n  b: \"x\\\"\n", "a:\n  b: &b \"x\n",
        "a:\n  b: \"fast\nc:\n  d: slow\"\n"}) {
    CAPTURE(text);
    for (const std::string& bytes :
         {text, in_wide_units(std::u16string(text.begin(), text.end()), 2, true)}) {
      CHECK_THROWS_WITH(load(bytes, "k.yml"), doctest::Contains("k.yml:2:6: this quote is"));
    }
  }
  CHECK(load("a: \"\n  echo note: x\n  done: y\n\"\nb: |\n  \"\n", "k.yml").children.size() == 2);
}

}  // namespace kg::config
