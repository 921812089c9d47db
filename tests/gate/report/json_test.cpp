#include "gate/report/json.hpp"

#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <algorithm>
#include <cmath>

#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "tests/gate/report/sample.hpp"

namespace kg::report {
namespace {

constexpr const char* kStored = "tests/gate/report/format_1.json";

/// Only what the contract promises.
constexpr const char* kSmallest =
    R"({"format_version": 1, "verdict": "pass", "seed": 123, "failures": [],
  "cells": [{"id": "c", "kernel": "k", "runtime": "pytorch_eager", "device": "cpu", "dtype": "float32",
             "batch": 8, "verdict": "faster", "speedup": 4.2, "speedup_interval": [4.1, 4.3],
             "p_faster": 1.0, "p_slower": 0.0}]})";

std::string refusal(const std::string& text) {
  try {
    from_json(text);
  } catch (const UsageError& error) {
    return error.what();
  }
  return "accepted";
}

std::string smallest_with(const std::string& from, const std::string& to) {
  std::string text = kSmallest;
  return text.replace(text.find(from), from.size(), to);
}

TEST_CASE("a report in format 1 is still read, field for field") {
  CHECK(to_json(load(kStored)) == to_json(sample::everything()));
}

TEST_CASE("a report comes back from its JSON as it was") {
  const Report read = from_json(to_json(sample::everything()));
  CHECK(to_json(read) == to_json(sample::everything()));
  CHECK(read.seed == 9007199254740991);
  CHECK(read.cells.at(1).timing.value().speedup_low == 0.985 * (1 - 0.03));
  CHECK(read.cells.at(4).timing.value().pairs.at(2).head_ns ==
        std::vector<double>{8160900, 8160000});
  CHECK(read.kernels.at(0).cost == CostBasis{10000, 0.4, "€", "year"});
  CHECK_FALSE(read.cells.at(2).timing);
}

TEST_CASE("an untimed cell's numbers are null, even if it has samples") {
  Report report = sample::passing({sample::cell(1, Speed::faster, 2)});
  report.cells[0].verdict = Speed::untimed;
  report.cells[0].batch.reset();
  const std::string json = to_json(report);
  for (const std::string name : {"batch", "speedup", "speedup_interval", "p_faster", "p_slower"}) {
    CHECK(json.find('"' + name + "\": null") != std::string::npos);
  }
}

TEST_CASE("the contract's fields are enough, and unknown ones are ignored") {
  CHECK(from_json(kSmallest).cells.at(0).timing.value().speedup_high == 4.3);
  CHECK(refusal(smallest_with(R"("seed")", R"("later": {"a": [1]}, "seed")")) == "accepted");
}

TEST_CASE("numbers that are not finite survive as null") {
  Report report = sample::everything();
  report.kernels[0].reference_error = {NAN, HUGE_VAL};
  report.cells[1].timing.value().speedup_high = HUGE_VAL;
  const Report read = from_json(to_json(report));
  CHECK(std::isnan(read.kernels[0].reference_error.value().head));
  CHECK(std::isinf(read.cells[1].timing.value().speedup_high));
}

TEST_CASE("a damaged report is refused, by the name of its field") {
  CHECK(refusal("") == "the JSON is empty or cut short");
  CHECK(refusal("[]") == "the top level must be an object");
  CHECK(refusal("{}") == "format_version is missing");
  CHECK(refusal("<html>") == "bad JSON at byte 1");
  CHECK(refusal(std::string(100000, '[')).starts_with("it is nested"));
  CHECK(refusal(smallest_with(": 1,", ": 2,")).starts_with("it has format_version 2"));
  CHECK(refusal(smallest_with("123", "-1")).starts_with("seed must be a whole number"));
  CHECK(refusal(smallest_with("4.2", "1e999")) == "it holds a number that is too large");
  CHECK(refusal(smallest_with("4.2", "null")) == "cells[0].speedup must be a number above zero");
  CHECK(refusal(smallest_with("4.1, ", "")) == "cells[0].speedup_interval must be [low, high]");
  CHECK(
      refusal(smallest_with(R"(: "faster")", R"(: "quick")")).starts_with("cells[0].verdict must"));
  CHECK(refusal(smallest_with("pass", "fail")).starts_with(R"(verdict is "fail", but)"));
}

TEST_CASE("profiles have a document of their own") {
  const std::vector<Profile> read =
      profiles_from_json(to_json(std::vector{sample::looped_profile()}));
  CHECK(read.at(0).ops.at(0).name == "aten::mm");
  CHECK(read.at(0).ops.at(0).calls == 512);
}

TEST_CASE("any bytes in a message make valid JSON, and ASCII comes back unchanged") {
  CHECK(rc::check([](const std::string& text) {
    const Report read = from_json(to_json(Report{.failures = {{.message = text}}}));
    const bool ascii = std::ranges::all_of(text, [](unsigned char c) { return c < 0x80; });
    RC_ASSERT(read.failures.size() == 1U);
    RC_ASSERT(!ascii || read.failures[0].message == text);
  }));
  CHECK(from_json(to_json(Report{.version = "a\xff"})).version == "a\uFFFD");
}

TEST_CASE("a changed byte gives a report or a UsageError, and nothing else") {
  const std::string stored = read_file(kStored, kMaxReportBytes);
  CHECK(rc::check([&] {
    std::string text = stored;
    text[*rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size()))] =
        *rc::gen::elementOf(std::string("\"{}[],:-0e\xff"));
    RC_ASSERT(!refusal(text).empty());
  }));
}

}  // namespace
}  // namespace kg::report
