#include "harness/targets/suite/results.hpp"

#include <doctest/doctest.h>

namespace kg::harness {
namespace {

ResultLeaf integer_leaf(std::string path, int value) {
  return {.path = std::move(path), .kind = "an integer", .text = std::to_string(value)};
}

Reading giving(ResultLeaves leaves) { return {.results = {std::move(leaves)}}; }

ResultJudgement judged(const Reading& base, const Reading& head, const Reading& base_again,
                       bool must_agree = true) {
  const std::array pairs{BenchmarkReadings{"sum", &base, &head, must_agree}};
  return judge_results(pairs, {}, [&] { return Readings{{"sum", base_again}}; });
}

TEST_CASE("only a leaf that base gives again, and gives otherwise, is excused") {
  const Reading base = giving({integer_leaf("a", 1), integer_leaf("b", 1)});
  const Reading head = giving({integer_leaf("a", 2), integer_leaf("b", 2)});
  CHECK(judged(base, head, {}).wrong.at("sum").size() == 2);
  CHECK(judged(base, head, giving({integer_leaf("a", 3)})).wrong.at("sum") ==
        std::vector<std::string>{"b is 2, and should be 1"});
  const ResultJudgement varying = judged(base, head, head);
  CHECK(varying.wrong.empty());
  CHECK(varying.equal.empty());
  CHECK(varying.notes.at(0).ends_with("varies from run to run in sum"));
}

TEST_CASE("what could not be compared is named, and is never equal") {
  const ResultLeaf opaque{.path = "b", .kind = "a lock", .form = ResultLeaf::Form::opaque};
  const ResultLeaf large{.path = "b", .text = "hash", .form = ResultLeaf::Form::array};
  ResultLeaf other_large = large;
  other_large.text = "other hash";
  const ResultLeaf one = integer_leaf("a", 1);
  for (const auto& [base, head] : {std::pair{giving({}), giving({})},
                                   {giving({one, opaque}), giving({one, opaque})},
                                   {giving({one, large}), giving({one, other_large})}}) {
    const ResultJudgement found = judged(base, head, base);
    CHECK(found.equal.empty());
    CHECK(found.wrong.empty());
    CHECK(found.notes.at(0).find(" in sum") != std::string::npos);
  }
  CHECK(judged(giving({large}), giving({large}), {}).equal.contains("sum"));
}

TEST_CASE("a difference in a benchmark that head rewrote is shown, and fails nothing") {
  const Reading base = giving({integer_leaf("a", 1)});
  const ResultJudgement found = judged(base, giving({integer_leaf("a", 2)}), base, false);
  CHECK(found.wrong.empty());
  CHECK(found.notes.at(0).ends_with("sum (a is 2, and should be 1)"));
}

TEST_CASE("other output, and fewer times on one side, are remarked on") {
  const Readings base{{"sum", {.ns = {1, 2}, .printed = "start\n42"}}};
  CHECK(remarks_on(base, base).empty());
  const auto remarks = remarks_on(base, {{"sum", {.ns = {1}, .printed = "usage"}}});
  CHECK(remarks.at(0).ends_with("sum (2 in base, 1 in head)"));
  CHECK(remarks.at(1).ends_with(R"("usage", and base's in "42")"));
}

}  // namespace
}  // namespace kg::harness
