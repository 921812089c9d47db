#include "gate/workflows/bisect.hpp"

#include <doctest/doctest.h>

#include "gate/support/errors.hpp"
#include "tests/gate/workflows/commits.hpp"

namespace kg::workflows {
namespace {

/// `unreadable` is a commit that the gate refuses.
Bisected bisect_all(testing::Commits& commits, const std::string& unreadable = "") {
  const auto check = [&](const run::Request& request) {
    if (request.head.revision.commit == unreadable) throw UsageError("no config");
    return commits.check(request);
  };
  const auto ignore = [](const std::string&) {};
  return bisect({.repository = commits.repository.root()}, commits.ids.front(), commits.ids.back(),
                {check, ignore, ignore});
}

}  // namespace

TEST_CASE("bisect narrows to the slow cell, keeps one seed, and confirms against the parent") {
  testing::Commits commits({1, 1, 1, 2, 2, 2});
  const history::Bisection found = bisect_all(commits).found.value();
  CHECK(found.candidates == std::vector{commits.ids[3]});
  CHECK(found.confirmed);
  CHECK(conclusion_of(found, commits.repository).ends_with(" change 3\n"));
  CHECK(commits.asked.front().verify);
  const run::Request& step = commits.asked.at(1);
  CHECK_FALSE(step.verify);
  CHECK(step.seed == 77);
  CHECK(step.selection.time_budget);
  CHECK(step.selection.batch_sizes == std::vector<std::string>{"1"});
  CHECK(commits.asked.back().base.revision.commit == commits.ids[2]);
}

TEST_CASE("bisect names every candidate around a commit that cannot be run") {
  testing::Commits commits({1, 1, 1, 2, 2});
  const Bisected result = bisect_all(commits, commits.ids[2]);
  CHECK(result.found.value().candidates == std::vector{commits.ids[2], commits.ids[3]});
  CHECK_FALSE(result.evidence);
}

TEST_CASE("bisect stops at once where the bad end is fine") {
  testing::Commits commits({1, 2, 1});
  CHECK_FALSE(bisect_all(commits).found);
  CHECK(commits.asked.size() == 1);
}

}  // namespace kg::workflows
