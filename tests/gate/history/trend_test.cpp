#include "gate/history/trend.hpp"

#include <doctest/doctest.h>

#include "gate/history/views.hpp"
#include "records.hpp"

using namespace kg;
using namespace kg::history;
using report::Speed;
using testing::commit_id;
using testing::merge;
using testing::step;

namespace {

std::vector<Record> creeping() {
  std::vector<Record> records{merge(1, Speed::faster, 4), merge(2, Speed::same, 0.99),
                              merge(3, Speed::same, 0.99)};
  records.back().pinned.push_back(step(1, 3, Speed::slower, 0.95));
  return records;
}

bool has(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

}  // namespace

TEST_CASE("steps multiply, and a measurement against the pin replaces their product") {
  const std::vector<Point> points = trends_of(creeping()).at(0).points;
  CHECK(points.at(1).level == doctest::Approx(4 * 0.99));
  CHECK(points.at(2).level == doctest::Approx(4 * 0.95));
}

TEST_CASE("slower than the pin is creep only if no step was slower") {
  std::vector<Record> records = creeping();
  CHECK(has(creep_of(trends_of(records).at(0)).value_or(""), "takes 5.3% longer"));
  records[1] = merge(2, Speed::slower, 0.96);
  CHECK_FALSE(creep_of(trends_of(records).at(0)));
}

TEST_CASE("the pin stays through creep, and moves with an outright change") {
  CHECK_FALSE(pin_for({}, "k"));
  CHECK_FALSE(pin_for({merge(1)}, "other"));
  CHECK(pin_for({merge(1), merge(2, Speed::undecided)}, "k") == commit_id(0));
  std::vector<Record> records = creeping();
  CHECK(pin_for(records, "k") == commit_id(1));
  SUBCASE("a slowdown") {
    records.push_back(merge(4, Speed::slower, 0.5));
    CHECK(pin_for(records, "k") == commit_id(4));
  }
  SUBCASE("a pin that was named") {
    records.back().pinned = {step(2, 3, Speed::same, 1)};
    CHECK(pin_for(records, "k") == commit_id(2));
  }
  SUBCASE("a pin that no longer builds") {
    records.back().pinned[0].errors.push_back({.kernel = "k", .check = "build"});
    CHECK(pin_for(records, "k") == commit_id(3));
  }
}

TEST_CASE("a commit that was synced twice counts once") {
  const std::vector<Trend> trends =
      trends_of({merge(1, Speed::faster, 2), merge(1, Speed::faster, 3)});
  REQUIRE(trends.at(0).points.size() == 1);
  CHECK(trends[0].points[0].level == 3);
}

TEST_CASE("every view shows creep and the pull request's figure, and keeps a subject as text") {
  std::vector<Record> records = creeping();
  records[0].pull_request = figures_of(step(0, 9, Speed::faster, 4.5));
  records[0] = record_from_json(to_json(records[0]));
  records[1].subject = "<script>\x1b[2J##[error]";
  const std::vector<Trend> trends = trends_of(records);
  for (const std::string& view : {terminal(trends, 20, false), page(trends, {})}) {
    CHECK(has(view, "Creep: k / pytorch_eager / float32 / b1"));
    CHECK(has(view, "4.50x"));
    CHECK_FALSE(has(view, "0.99x"));
    CHECK_FALSE(has(view, "\x1b"));
    CHECK_FALSE(has(view, "##["));
  }
  CHECK_FALSE(has(page(trends, {"<script>"}), "<script>"));
  CHECK_FALSE(has(terminal(trends, 2, false), "merge 1"));
}
