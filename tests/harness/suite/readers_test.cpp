#include "harness/targets/suite/readers.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>
#include <rapidcheck.h>
#include <regex.h>

namespace kg::harness {
namespace {

using Times = std::vector<double>;

/// In small pieces, so that one may end anywhere.
Readings read_named_times(std::string_view text) {
  NamedTimes times;
  for (std::size_t at = 0; at < text.size(); at += 3) times.feed(text.substr(at, 3));
  return times.finish();
}

constexpr std::string_view kGoogleRows = R"({"context": {"note": "NaN"}, "benchmarks": [
  {"name": "sum/8", "run_name": "sum/8", "run_type": "iteration", "iterations": 64, "threads": 2,
   "real_time": 1.5, "cpu_time": 9, "time_unit": "us", "rate": NaN, "peak": -Infinity},
  {"name": "sum/8", "run_name": "sum/8", "run_type": "iteration", "iterations": 64, "threads": 2,
   "real_time": 2.5, "time_unit": "us"},
  {"name": "sum/8_mean", "run_name": "sum/8", "run_type": "aggregate", "aggregate_name": "mean",
   "iterations": 2, "real_time": 2, "time_unit": "us"},
  {"name": "sum/8_cv", "run_name": "sum/8", "run_type": "aggregate", "aggregate_name": "cv",
   "real_time": 0.1, "time_unit": "us"},
  {"name": "sum_BigO", "run_name": "sum", "run_type": "aggregate", "aggregate_name": "BigO"},
  {"name": "sum/8", "run_name": "sum/8", "family_index": 1, "iterations": 1, "real_time": 7,
   "time_unit": "ms"},
  {"name": "only_mean", "run_name": "only", "run_type": "aggregate", "aggregate_name": "mean",
   "real_time": 3, "time_unit": "s"},
  {"name": "bad", "iterations": 1, "real_time": 1, "time_unit": "ns"},
  {"name": "bad", "error_occurred": true, "error_message": "no NaN here", "real_time": 0},
  {"name": "off", "skipped": true, "skip_message": "no AVX-512", "real_time": 0},
  {"name": "empty", "iterations": 9, "real_time": 0, "time_unit": "ns"}]})";

constexpr std::string_view kNvbenchStates =
    R"({"benchmarks": [{"name": "2d_conv", "devices": [0, 1, 2, 3], "states": [
  {"device": 0, "axis_values": [{"name": "T", "value": "F32"}, {"name": "N", "value": "64"}],
   "summaries": [{"tag": "nv/cold/time/cpu/mean", "data": [{"name": "value", "value": "9"}]},
                 {"tag": "nv/cold/time/gpu/mean", "data": [{"name": "value", "value": "0.5"}]}]},
  {"device": 1, "axis_values": null, "summaries": null, "is_skipped": true,
   "skip_reason": "Unexpected error: out of memory"},
  {"device": 2, "is_skipped": true, "skip_reason": "too small"},
  {"device": 3, "summaries": []},
  {"device": 16,
   "summaries": [{"tag": "nv/cpu_only/time/cpu/mean", "data": [{"name": "value", "value": "2"}]}]}
]}]})";

TEST_CASE("Google Benchmark's repetitions are read, and its summaries only in their absence") {
  const Readings found = read_google_benchmark(kGoogleRows);
  CHECK(found.size() == 6);
  CHECK(found.at("sum/8").ns == Times{1500, 2500});
  CHECK(found.at("sum/8").iterations == 32);
  CHECK(found.at("sum/8 #2").ns == Times{7e6});
  CHECK(found.at("only").ns == Times{3e9});
  CHECK(found.at("bad").why == "reports an error: no NaN here");
  CHECK(found.at("bad").ns.empty());
  CHECK(found.at("off").status == Reading::Status::skipped);
  CHECK(found.at("empty").failed());
}

TEST_CASE("nvbench's exceptions are told from its skips") {
  const Readings found = read_nvbench(kNvbenchStates);
  CHECK(found.at("2d_conv/T=F32/N=64").ns == Times{5e8});
  CHECK(found.at("2d_conv/Device=1").failed());
  CHECK(found.at("2d_conv/Device=2").status == Reading::Status::skipped);
  CHECK(found.at("2d_conv/Device=3").failed());
  CHECK(found.at("2d_conv").ns == Times{2e9});
}

TEST_CASE("named times are the same however they are laid out") {
  const std::string a = R"({"name": "a", "value": 2, "unit": "us"})";
  const std::string b = R"({"unit": "ns/iter", "value": "7", "name": "b", "error": null})";
  for (const std::string& text : {
           fmt::format("{}\n{}\n", a, b),
           fmt::format("{}{}", a, b),
           fmt::format("{}, {},", a, b),
           fmt::format("\xEF\xBB\xBF{}\r\n\r\n  {}\r\n", a, b),
           fmt::format("[\n  {},\n  {}\n]", a, b),
           fmt::format("[INFO] say \"hi\n{}\n{{'x': 1}}\n\n{{\"level\": 3}}\n{}\ndone", a, b),
           fmt::format("....{}\r50% [==> ]{} ok", a, b),
           fmt::format("{{\"results\": [{}, {}]}}", a, b),
           fmt::format("{}\n{{\"request\": [\n{}\n", a, b),
           fmt::format("{}\n{{\"name\": \"db\", \"level\": \"W\", \"error\": \"retry\"}}\n{}", a,
                       b),
           fmt::format("{}\nreply: {{\"error\": 1}} {{\"x\": oops}}\n{}", a, b),
           std::string(R"({"a": {"latency": {"value": 2000}}, "b": {"latency": {"value": 7}}})"),
       }) {
    INFO(text);
    Readings found = read_named_times(text);
    CHECK(found.size() == 2);
    CHECK(found["a"].ns == Times{2000});
    CHECK(found["b"].ns == Times{7});
  }
}

TEST_CASE("no row is pooled or passed over without a word") {
  Readings found = read_named_times(R"(
    {"name": "sum", "size": 1, "value": 1, "unit": "ns"}
    {"name": "sum", "size": 9, "value": 7, "unit": "ns"}
    {"name": "sum", "size": 1, "value": 2, "unit": "ns"}
    {"name": "sort", "time": 3}
    {"copy": {"throughput": {"value": 4}}})");
  CHECK(found["sum"].ns == Times{1, 2});
  CHECK(found["sum"].remark.ends_with("repetitions"));
  CHECK(found["sum #2"].ns == Times{7});
  CHECK(found["sum #2"].remark.starts_with("rows that share a name"));
  CHECK(found["sort"].status == Reading::Status::skipped);
  CHECK(found["copy"].status == Reading::Status::skipped);
  CHECK_THROWS_AS(read_named_times("..{\"name\": \"a\", \"value\": 1,5}\n"), Unreadable);
}

TEST_CASE("a row that is no time fails its benchmark, whatever other rows say") {
  const std::string good = R"({"name": "a", "value": 1, "unit": "s"})";
  for (const char* rest :
       {R"("value": 1, "unit": "GB/s")", R"("value": 1, "unit": "")", R"("value": 0, "unit": "s")",
        R"("value": -1, "unit": "s")", R"("value": NaN, "unit": "s")",
        R"("value": [], "unit": "s")", R"("value": 1e300, "unit": "s")",
        R"("value": [1, null], "unit": "s")", R"("value": "1,5", "unit": "s")",
        R"("value": 1, "unit": "s", "error": "lost")"}) {
    INFO(rest);
    CHECK(read_named_times(fmt::format("{0}\n{{\"name\": \"a\", {1}}}\n{0}", good, rest))["a"]
              .failed());
  }
  CHECK_THROWS_AS(read_named_times(good + R"({"name": "b", "value": 1})"), Unreadable);
  CHECK_THROWS_AS(read_named_times(good + R"({"value": 1, "unit": "s"})"), Unreadable);
  CHECK_THROWS_AS(read_named_times(good + R"({"error": "no device"})"), Unreadable);
}

TEST_CASE("a document that is cut short anywhere is refused") {
  for (std::size_t length = 0; length < kGoogleRows.size(); length += 7) {
    CHECK_THROWS_AS(read_google_benchmark(kGoogleRows.substr(0, length)), Unreadable);
  }
  for (std::size_t length = 0; length < kNvbenchStates.size(); length += 7) {
    CHECK_THROWS_AS(read_nvbench(kNvbenchStates.substr(0, length)), Unreadable);
  }
  const std::string rows = R"([{"name": "a", "value": 25, "unit": "us"}])";
  for (std::size_t length = 1; length < rows.size(); ++length) {
    CHECK_THROWS_AS(read_named_times(rows.substr(0, length)), Unreadable);
  }
}

TEST_CASE("properties of the formats") {
  CHECK(rc::check("damaged results are refused, or hold only usable times", [] {
    using Reader = std::pair<Readings (*)(std::string_view), std::string_view>;
    const std::array readers{
        Reader{read_google_benchmark, kGoogleRows}, Reader{read_nvbench, kNvbenchStates},
        Reader{read_named_times, "log\n[{\"name\": \"a\", \"value\": [1, 20], \"unit\": \"s\"}]"}};
    const auto& [read, sample] = readers.at(*rc::gen::inRange<std::size_t>(0, readers.size()));
    std::string text(sample);
    const auto at = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size()));
    text[at] = *rc::gen::elementOf(std::string("-0e\"\\{}[],: \n\xff"));
    try {
      for (const auto& [name, reading] : read(text)) {
        RC_ASSERT(reading.ran() != reading.ns.empty());
        for (const double ns : reading.ns) RC_ASSERT(std::isfinite(ns) && ns > 0);
      }
    } catch (const Unreadable& reason) {
      RC_ASSERT(!std::string(reason.what()).empty());
    }
  }));
  CHECK(rc::check("a filter selects its own name and no other", [] {
    const auto names = rc::gen::nonEmpty(
        rc::gen::container<std::string>(rc::gen::elementOf(std::string("a1/<>*+?.|^$()[]{}\\-"))));
    const std::string name = *names;
    regex_t filter;
    RC_ASSERT(regcomp(&filter, google_benchmark_filter({name}).c_str(), REG_EXTENDED) == 0);
    for (const std::string& tried : {name, name + "1", "a" + name, *names}) {
      RC_ASSERT((regexec(&filter, tried.c_str(), 0, nullptr, 0) == 0) == (tried == name));
    }
    regfree(&filter);
  }));
}

}  // namespace
}  // namespace kg::harness
