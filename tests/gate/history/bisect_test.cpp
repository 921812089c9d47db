#include "gate/history/bisect.hpp"

#include <doctest/doctest.h>

#include "gate/support/errors.hpp"
#include "harness/process/scratch.hpp"
#include "records.hpp"

using namespace kg;
using namespace kg::history;
using report::Speed;
using testing::step;
using Commits = std::vector<std::string>;

namespace {

Commits numbered(int count) {
  Commits commits;
  for (int number = 0; number < count; ++number) commits.push_back(std::to_string(number));
  return commits;
}

}  // namespace

TEST_CASE("every culprit among up to 32 commits is found in five steps") {
  for (int count = 1; count <= 32; ++count) {
    for (int culprit = 0; culprit < count; ++culprit) {
      int steps = 0;
      const Commits found = first_bad(numbered(count), [&](const std::string& commit) {
        ++steps;
        return std::stoi(commit) >= culprit ? Mark::bad : Mark::good;
      });
      CHECK(found == Commits{std::to_string(culprit)});
      CHECK(steps <= 5);
    }
  }
}

TEST_CASE("broken commits widen the answer only when they lie just before the culprit") {
  const auto with_broken = [](int first, int last) {
    return first_bad(numbered(16), [=](const std::string& commit) {
      const int number = std::stoi(commit);
      if (number >= first && number <= last) return Mark::skip;
      return number >= 11 ? Mark::bad : Mark::good;
    });
  };
  CHECK(with_broken(5, 9) == Commits{"11"});
  CHECK(with_broken(9, 10) == Commits{"9", "10", "11"});
}

TEST_CASE("a small loss on the way does not take the blame for a large one") {
  const Symptom symptom = symptom_of(step(0, 9, Speed::slower, 0.25)).value();
  CHECK(mark_of(symptom, step(0, 4, Speed::slower, 0.9)) == Mark::good);
  CHECK(mark_of(symptom, step(0, 4, Speed::slower, 0.3)) == Mark::bad);
  CHECK(mark_of(symptom, step(0, 4, Speed::undecided, 0.5)) == Mark::unsure);
  CHECK(mark_of(symptom, report::Report{}) == Mark::skip);
}

TEST_CASE("a wrong result is hunted before a slow one, past commits that do not build") {
  CHECK_FALSE(symptom_of(step(0, 9, Speed::same, 1)));
  report::Report bad = step(0, 9, Speed::slower, 0.5);
  bad.failures.push_back({.kernel = "k", .check = "stability"});
  const Symptom symptom = symptom_of(bad).value();
  CHECK(symptom.finding.check == "stability");
  CHECK(mark_of(symptom, bad) == Mark::bad);
  CHECK(mark_of(symptom, step(0, 4, Speed::slower, 0.5)) == Mark::good);
  CHECK(mark_of(symptom, {.failures = {{.kernel = "k", .check = "build"}}}) == Mark::skip);
}

TEST_CASE("the search follows first parents that descend from the good commit") {
  const harness::Scratch scratch;
  const git::Repository repository(scratch.path());
  repository.run({"init", "-q"});
  const std::string tree = repository.line({"mktree"});
  const auto commit = [&](const std::string& message, const Commits& parents) {
    Commits arguments{"-c",          "user.name=tests",
                      "-c",          "user.email=tests@example.invalid",
                      "commit-tree", tree,
                      "-m",          message};
    for (const std::string& parent : parents) arguments.insert(arguments.end(), {"-p", parent});
    return repository.line(arguments);
  };
  const std::string root = commit("root", {});
  const std::string trunk = commit("trunk", {root});
  const std::string side = commit("side", {root});
  const std::string merged = commit("merged", {trunk, side});
  CHECK(commits_between(repository, root, merged) == Commits{trunk, merged});
  CHECK(commits_between(repository, side, merged) == Commits{merged});
  CHECK_THROWS_AS(commits_between(repository, merged, root), UsageError);
  CHECK_THROWS_AS(commits_between(repository, side, trunk), UsageError);
}
