#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {

std::string shape_sweep(TrialRunner& trials) {
  constexpr int kMixedTrials = 4;
  const SizeSpace& space = trials.verifier.space;
  const Sizes& usual = trials.working_sizes();
  std::set<Sizes> seen{usual};
  std::set<std::string> varied;
  std::vector<Trial> all;
  const auto add = [&](const Sizes& sizes) {
    if (!seen.insert(sizes).second) return;
    all.push_back(trials.trial_at(sizes));
    for (const auto& [name, size] : sizes) {
      if (size != usual.at(name)) varied.insert(name);
    }
  };
  const auto scaled = [](std::int64_t size, double factor) {
    return std::max<std::int64_t>(1, std::llround(static_cast<double>(size) * factor));
  };

  // Every size has its turn before any has a second, in case the check is cut short.
  for (const double factor : {0.7, 1.5, 0.5, 2.0}) {
    for (const auto& [name, size] : usual) add(space.with(usual, name, scaled(size, factor)));
  }
  for (const auto& [name, size] : trials.timed_sizes.back()) {
    add(space.with(usual, name, scaled(size, trials.random.between(1.05, 1.3)) + 1));
  }
  for (int count = 0; count < kMixedTrials; ++count) {
    Sizes sizes = usual;
    for (auto& [name, size] : sizes) {
      size = space.nearest(name, scaled(size, trials.random.log_between(0.3, 1.6)));
    }
    add(sizes);
  }
  if (all.empty()) return "the kernel has no size that may vary";

  const std::size_t first_round = std::min(usual.size(), all.size());
  std::set<std::string> proven;
  for (std::size_t index = 0; index < all.size(); ++index) {
    if (index >= first_round && trials.out_of_effort()) break;
    if (!trials.attempt(all[index])) continue;
    for (const auto& [name, size] : all[index].sizes) {
      if (size != usual.at(name)) proven.insert(name);
    }
  }
  for (const std::string& name : varied) {
    if (!proven.contains(name) && !proven.empty()) {
      trials.record.notes.push_back(
          fmt::format("no trial with another `{}` proved anything", name));
    }
  }
  return fmt::format("varied {}", fmt::join(proven, ", "));
}

}  // namespace kg::harness::checks
