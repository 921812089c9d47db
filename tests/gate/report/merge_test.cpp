#include "gate/report/merge.hpp"

#include <doctest/doctest.h>

#include "gate/report/coverage.hpp"
#include "gate/report/json.hpp"
#include "gate/support/errors.hpp"
#include "tests/gate/report/sample.hpp"

namespace kg::report {
namespace {

ShardReport shard(int index, int count = 2) {
  Report report = sample::passing({sample::cell(10 - index, Speed::same, 1)});
  report.shard = {index, count, "plan"};
  report.seed = index;
  return {std::to_string(index) + ".json", report};
}

void check_refused(const ShardReport& second, const char* cause) {
  CHECK_THROWS_WITH_AS(merge({shard(1), second}), doctest::Contains(cause), UsageError);
}

TEST_CASE("shards make one report, in whatever order they are given") {
  const Report whole = merge({shard(2), shard(1)});
  CHECK(verdict_of(whole) == Verdict::pass);
  CHECK_FALSE(whole.shard);
  CHECK(whole.seed == 1);
  REQUIRE(whole.cells.size() == 2);
  CHECK(whole.cells[0].batch == 8);
  REQUIRE(whole.kernels.size() == 1);
  CHECK(whole.kernels[0].checks.at(0).trials == 6);
  CHECK(whole.kernels[0].checks.at(0).summary == "3 cells");
  CHECK(whole.kernels[0].head.files.size() == 1);
  CHECK(to_json(whole) == to_json(merge({shard(1), shard(2)})));
}

TEST_CASE("a check that fails in any shard fails, and one that ran in any is not skipped") {
  std::vector shards{shard(1, 3), shard(2, 3), shard(3, 3)};
  shards[1].report.kernels[0].checks[0] = {"smoke", Status::fail, "wrong shape"};
  shards[1].report.kernels[0].checks[2] = {"edge_cases", Status::pass, "7 shapes"};
  shards[1].report.failures = shards[2].report.failures = {{"attention", "smoke", "wrong shape"}};
  const Report whole = merge(shards);
  CHECK(exit_code_of(whole) == kExitFail);
  CHECK(whole.failures.size() == 1);
  CHECK(whole.kernels[0].checks[0].status == Status::fail);
  CHECK(whole.kernels[0].checks[0].summary == "wrong shape");
  CHECK(whole.kernels[0].checks[2].status == Status::pass);
}

TEST_CASE("a line is missed only if every shard missed it, and only the whole run fails on it") {
  std::vector shards{shard(1), shard(2)};
  shards[0].report.coverage = {4, 1, {{"a.py", 2, 5, "f", {2, 3, 5}}}, {{"k.cu"}}, true};
  shards[1].report.coverage = {
      4, 1, {{"a.py", 1, 2, "f", {1, 2}}, {"a.py", 5, 5, "f", {5}}}, {}, true};
  rule_on_coverage(shards[0].report);
  CHECK(shards[0].report.failures.empty());
  const Report whole = from_json(to_json(merge(shards)));
  CHECK(whole.coverage.value().ran == 2);
  REQUIRE(whole.failures.size() == 1);
  CHECK(whole.failures[0].message.ends_with("a.py:2, a.py:5 in f"));
  CHECK(exit_code_of(merge({shards[0]})) == kExitNoVerdict);
}

TEST_CASE("a missing shard gives no verdict, unless another has failed") {
  const Report whole = merge({shard(1, 4), shard(3, 4)});
  CHECK(exit_code_of(whole) == kExitNoVerdict);
  CHECK(whole.errors.at(0).message.starts_with("shards 2, 4 of 4 are missing"));
  CHECK(merge({shard(1, 2000000000)}).errors.at(0).message.size() < 200);

  ShardReport failed = shard(1);
  failed.report.failures = {{"attention", "speed", "slower"}};
  CHECK(exit_code_of(merge({failed})) == kExitFail);
}

TEST_CASE("a shard that broke down before it had a plan keeps its error") {
  ShardReport broken = shard(1);
  broken.report.shard.value().plan.clear();
  broken.report.errors = {{.message = "no device"}};
  CHECK(merge({broken, shard(2)}).errors.at(0).message == "no device");
}

TEST_CASE("shards that do not belong together are refused") {
  ShardReport second = shard(2);
  check_refused(shard(1), "both hold shard 1 of 2");
  check_refused(shard(2, 3), "shard counts differ");
  check_refused(shard(3), "cannot be");
  SUBCASE("no shard") {
    second.report.shard.reset();
    check_refused(second, "2.json is not a shard");
  }
  SUBCASE("another plan") {
    second.report.shard.value().plan = "other";
    check_refused(second, "plans differ");
  }
  SUBCASE("another commit") {
    second.report.head.commit = "b";
    check_refused(second, "head commits differ");
  }
  SUBCASE("another version") {
    second.report.version = "9";
    check_refused(second, "versions differ");
  }
  SUBCASE("a cell twice") {
    second.report.cells = shard(1).report.cells;
    check_refused(second, "both hold the cell");
  }
}

}  // namespace
}  // namespace kg::report
