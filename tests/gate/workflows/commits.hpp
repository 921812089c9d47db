#pragma once

#include <algorithm>
#include <string>
#include <vector>

#include "gate/git/repository.hpp"
#include "gate/request/request.hpp"
#include "harness/process/scratch.hpp"
#include "tests/gate/history/records.hpp"

namespace kg::workflows::testing {

/// A real line of commits, and a gate that knows how long the kernel takes in each.
class Commits {
 public:
  explicit Commits(std::vector<double> times) : times_(std::move(times)) {
    repository.run({"init", "-q", "-b", "main"});
    for (std::size_t i = 0; i < times_.size(); ++i) {
      repository.run({"-c", "user.name=tests", "-c", "user.email=tests@example.invalid", "commit",
                      "-q", "--allow-empty", "-m", "change " + std::to_string(i)});
      ids.push_back(repository.commit("HEAD"));
    }
  }

  [[nodiscard]] run::Request request(std::size_t base, std::size_t head) const {
    return {.repository = repository.root(),
            .base = run::Source::of_commit("base", ids.at(base)),
            .head = run::Source::of_commit("head", ids.at(head))};
  }

  report::Report check(const run::Request& request) {
    asked.push_back(request);
    const double speedup = time_at(request.base) / time_at(request.head);
    report::Report report = history::testing::step(
        0, 1, speedup < 1 / 1.02 ? report::Speed::slower : report::Speed::same, speedup);
    for (report::Finding& failure : report.failures) failure.cell = label_of(report.cells.front());
    report.base = request.base.revision;
    report.head = request.head.revision;
    report.seed = request.seed.value_or(77);
    return report;
  }

 private:
  [[nodiscard]] double time_at(const run::Source& source) const {
    return times_.at(std::ranges::find(ids, source.revision.commit) - ids.begin());
  }

  harness::Scratch folder_;
  std::vector<double> times_;

 public:
  git::Repository repository{folder_.path()};
  std::vector<std::string> ids;
  std::vector<run::Request> asked;
};

}  // namespace kg::workflows::testing
