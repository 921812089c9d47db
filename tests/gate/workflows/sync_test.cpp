#include "gate/workflows/sync.hpp"

#include <doctest/doctest.h>

#include "tests/gate/workflows/commits.hpp"

namespace kg::workflows {
namespace {

history::Store store_of(const testing::Commits& commits) {
  return {commits.repository, history::kDefaultBranch, std::nullopt};
}

std::optional<Synced> sync_merge(testing::Commits& commits, std::size_t merge,
                                 bool is_reached = true) {
  const auto check = [&](const run::Request& request) {
    report::Report report = commits.check(request);
    if (request.skip_unchanged && !is_reached) {
      report.cells.at(0).verdict = report::Speed::untimed;
      report.cells.at(0).unchanged = "nothing that it runs has changed";
    }
    return report;
  };
  return sync(commits.request(merge - 1, merge), std::nullopt,
              forge::Remote(commits.repository, {}), store_of(commits),
              {.check = check,
               .pull_request_figures = [](const report::Report&) { return history::Figures{}; },
               .say = [](const std::string&) {}});
}

}  // namespace

TEST_CASE("sync finds losses that add up against the first recorded base") {
  testing::Commits commits({1, 1.015, 1.03});
  CHECK(sync_merge(commits, 1).value().report.warnings.empty());
  CHECK(commits.asked.size() == 1);

  const Synced second = sync_merge(commits, 2).value();
  CHECK(second.saved);
  CHECK(second.report.failures.empty());
  REQUIRE(second.report.warnings.size() == 1);
  CHECK(second.report.warnings[0].cause == "Small losses have added up.");
  CHECK(commits.asked.back().base.revision.commit == commits.ids[0]);
  CHECK_FALSE(commits.asked.back().verify);
  CHECK(store_of(commits).read().records.size() == 2);
}

TEST_CASE("sync records nothing where no kernel changed") {
  testing::Commits commits({1, 1});
  CHECK_FALSE(sync_merge(commits, 1, false));
  CHECK(commits.asked.size() == 1);
  CHECK(store_of(commits).read().records.empty());
}

TEST_CASE("sync keeps a failure of a kernel that it did not time") {
  testing::Commits commits({1, 2});
  CHECK(sync_merge(commits, 1, false).value().report.failures.size() == 1);
}

}  // namespace kg::workflows
