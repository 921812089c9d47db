#pragma once

#include <algorithm>
#include <set>

#include "gate/run/plan.hpp"

namespace kg::run::fakes {

struct FakeChanges final : Changes {
  [[nodiscard]] bool holds(harness::Side side, const std::string& path) const override {
    return files[side].contains(path);
  }
  [[nodiscard]] Touch touch(const git::Patterns& patterns) const override {
    return {std::ranges::any_of(patterns, [&](const auto& each) { return touched.contains(each); }),
            unmatched};
  }
  [[nodiscard]] std::string working_tree() const override { return uncommitted; }

  harness::PerSide<std::set<std::string>> files;
  /// The patterns that match a changed file.
  std::set<std::string> touched;
  git::Patterns unmatched;
  std::string uncommitted;
};

/// Plans from the entries of two configs' `kernels`.
struct Planning {
  Request request{.base = Source::of_commit("main", "aaaa"), .head = Source::of_working_tree()};
  FakeChanges changes;
  bool one_config = false;

  [[nodiscard]] Plan plan_of(const std::string& base, const std::string& head) const {
    const auto read = [](const std::string& kernels) {
      return config::parse("kernels: {" + kernels + "}", "k.yml");
    };
    return make_plan(request, {read(base), read(head), one_config, base}, changes);
  }
  [[nodiscard]] Plan plan_of(const std::string& both) const { return plan_of(both, both); }
};

}  // namespace kg::run::fakes
