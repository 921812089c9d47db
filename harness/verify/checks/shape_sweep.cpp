#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {

std::string shape_sweep(TrialRunner& exam) {
  constexpr int kMixedTrials = 4;
  const SizeSpace& space = exam.subject.space;
  const Sizes& home = exam.home();
  std::set<Sizes> seen{home};
  std::set<std::string> varied;
  std::vector<Trial> trials;
  const auto add = [&](const Sizes& sizes) {
    if (!seen.insert(sizes).second) return;
    trials.push_back(exam.trial_at(sizes));
    for (const auto& [name, size] : sizes) {
      if (size != home.at(name)) varied.insert(name);
    }
  };
  const auto scaled = [](std::int64_t size, double factor) {
    return std::max<std::int64_t>(1, std::llround(static_cast<double>(size) * factor));
  };

  // Every size has its turn before any has a second, in case time runs out.
  for (const double factor : {0.7, 1.5, 0.5, 2.0}) {
    for (const auto& [name, size] : home) add(space.with(home, name, scaled(size, factor)));
  }
  for (const auto& [name, size] : exam.timed_sizes.back()) {
    add(space.with(home, name, scaled(size, exam.random.between(1.05, 1.3)) + 1));
  }
  for (int count = 0; count < kMixedTrials; ++count) {
    Sizes sizes = home;
    for (auto& [name, size] : sizes) {
      size = space.nearest(name, scaled(size, exam.random.log_between(0.3, 1.6)));
    }
    add(sizes);
  }
  if (trials.empty()) return "the kernel has no size that may vary";

  const std::size_t first_round = std::min(home.size(), trials.size());
  std::set<std::string> proven;
  for (std::size_t index = 0; index < trials.size(); ++index) {
    if (index >= first_round && exam.out_of_time()) break;
    if (!exam.attempt(trials[index])) continue;
    for (const auto& [name, size] : trials[index].sizes) {
      if (size != home.at(name)) proven.insert(name);
    }
  }
  for (const std::string& name : varied) {
    if (!proven.contains(name) && !proven.empty()) {
      exam.notes.push_back(fmt::format("no trial with another `{}` proved anything", name));
    }
  }
  return fmt::format("varied {}", fmt::join(proven, ", "));
}

}  // namespace kg::harness::checks
