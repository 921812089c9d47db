#include <bit>

#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {
namespace {

/// The others are kept this small while one size is large.
constexpr std::int64_t kBystander = 3;
/// One past the most threads that a CUDA block has.
constexpr std::int64_t kPastOneBlock = 1025;

std::int64_t prime_below(std::int64_t limit) {
  for (std::int64_t number = limit - 1; number > 3; --number) {
    std::int64_t factor = 2;
    while (factor * factor <= number && number % factor != 0) ++factor;
    if (factor * factor > number) return number;
  }
  return 3;
}

std::int64_t power_of_two_at_most(std::int64_t size) {
  return static_cast<std::int64_t>(
      std::bit_floor(static_cast<std::uint64_t>(std::max<std::int64_t>(size, 4))));
}

}  // namespace

std::string edge_cases(TrialRunner& exam) {
  const SizeSpace& space = exam.subject.space;
  const Sizes& home = exam.home();
  const Sizes small = space.capped(home, kBystander);
  std::vector<Trial> trials;
  std::set<Sizes> seen{home};
  const auto add = [&](const Sizes& sizes) {
    if (seen.insert(sizes).second) trials.push_back(exam.trial_at(sizes));
  };

  if (!free_inputs(exam).names.empty()) {
    for (const Trial::Layout layout : {Trial::Layout::transposed, Trial::Layout::strided}) {
      trials.push_back(exam.trial());
      trials.back().layout = layout;
    }
  }
  add(space.capped(home, 1));
  // Only a batch is empty in ordinary use, unless the config says that another size may be.
  for (const auto& [name, size] : home) add(space.with(home, name, 0));
  for (const auto& [name, size] : home) add(space.with(home, name, 1));
  for (const auto& [name, size] : home) add(space.with(home, name, power_of_two_at_most(size) + 1));
  for (const auto& [name, size] : home) add(space.with(home, name, power_of_two_at_most(size) - 1));
  for (const auto& [name, size] : home) add(space.with(home, name, prime_below(size * 7 / 8)));
  add(small);
  for (const auto& [name, size] : exam.timed_sizes.back()) {
    add(space.with(small, name, 2 * power_of_two_at_most(size) + 1));
    if (name != kBatch && size >= 16 && size < kPastOneBlock / 2) {
      add(space.with(small, name, kPastOneBlock));
    }
  }
  if (trials.empty()) return "the kernel has no size or layout that may vary";
  try {
    exam.attempt_all(trials, 4);
  } catch (Failure& failure) {
    failure.details.emplace_back(
        "if the kernel is not meant for a size, say so in `dims:` (min, max, multiple_of)");
    throw;
  }
  return "size 1, primes, around powers of two, empty, non-contiguous";
}

}  // namespace kg::harness::checks
