#include <bit>

#include "harness/verify/checks/checks.hpp"
#include "harness/verify/variations.hpp"

namespace kg::harness::checks {
namespace {

/// The others are kept this small while one size is large.
constexpr std::int64_t kBystander = 3;
/// One past the most threads that a CUDA block has.
constexpr std::int64_t kPastOneBlock = 1025;
constexpr double kMostTimesTheTimed = 64;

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

/// A size that several axes share grows as a power, so the others may have to give way.
Sizes past_one_block(TrialRunner& trials, const Sizes& small, const std::string& name) {
  const Verifier& verifier = trials.verifier;
  const Sizes roomy = verifier.space.with(small, name, kPastOneBlock);
  try {
    if (verifier.maker.declared_bytes_at(roomy) >
        kMostTimesTheTimed * verifier.maker.declared_bytes_at(trials.timed_sizes.back())) {
      return verifier.space.with(verifier.space.capped(small, 1), name, kPastOneBlock);
    }
  } catch (const Unsuitable&) {
    // The trial will say why.
    return roomy;
  }
  return roomy;
}

std::vector<Trial> awkward_sizes(TrialRunner& trials) {
  const SizeSpace& space = trials.verifier.space;
  const Sizes& usual = trials.working_sizes();
  const Sizes small = space.capped(usual, kBystander);
  std::vector<Trial> all;
  std::set<Sizes> seen{usual};
  const auto add = [&](const Sizes& sizes) {
    if (seen.insert(sizes).second) all.push_back(trials.trial_at(sizes));
  };

  add(space.capped(usual, 1));
  // Only a batch is empty in ordinary use, unless the config says that another size may be.
  for (const auto& [name, size] : usual) add(space.with(usual, name, 0));
  for (const auto& [name, size] : usual) add(space.with(usual, name, 1));
  for (const auto& [name, size] : usual)
    add(space.with(usual, name, power_of_two_at_most(size) + 1));
  for (const auto& [name, size] : usual)
    add(space.with(usual, name, power_of_two_at_most(size) - 1));
  for (const auto& [name, size] : usual) add(space.with(usual, name, prime_below(size * 7 / 8)));
  add(small);
  for (const auto& [name, size] : trials.timed_sizes.back()) {
    add(space.with(small, name, 2 * power_of_two_at_most(size) + 1));
    if (name != kBatch && size >= 16 && size < kPastOneBlock / 2) {
      add(past_one_block(trials, small, name));
    }
  }
  return all;
}

std::vector<Trial> laid_out(TrialRunner& trials, const std::vector<Argument>& inputs,
                            std::initializer_list<Trial::Layout> layouts) {
  std::vector<Trial> all;
  for (const Trial::Layout layout : layouts) {
    for (const Argument& input : inputs) {
      if (!can_lay_out(input.tensor()->shape, layout)) continue;
      all.push_back(trials.trial());
      all.back().layout = layout;
      all.back().only = input.name;
    }
  }
  return all;
}

void attempt_with_hint(TrialRunner& trials, const std::vector<Trial>& all, const char* hint) {
  try {
    trials.attempt_all(all, 4);
  } catch (Failure& failure) {
    failure.details.emplace_back(hint);
    throw;
  }
}

/// A read past the end changes no result, and crashes only on the day that a page ends there.
void attempt_guarded(TrialRunner& trials, std::vector<Trial> all) {
  all.insert(all.begin(), trials.trial());
  for (Trial& trial : all) trial.guarded = true;
  attempt_with_hint(trials, all,
                    "if every input starts on a 64-byte boundary, and may be read up to the next, "
                    "promise that with `layout: contiguous`");
}

}  // namespace

std::string edge_cases(TrialRunner& trials) {
  using Layout = Trial::Layout;
  constexpr std::size_t kMostInputs = 8;
  std::vector<Argument> movable = trials.free_inputs();
  std::erase_if(movable, [](const Argument& input) {
    return input.fixed_layout || input.tensor()->shape.empty();
  });
  movable = some_of(std::move(movable), kMostInputs, trials.random);
  const std::vector<Trial> sizes = awkward_sizes(trials);
  const bool guards = trials.sides.has_guard_pages;
  if (sizes.empty() && movable.empty() && !guards)
    return "the kernel has no size or layout that may vary";

  attempt_with_hint(
      trials,
      laid_out(trials, movable,
               {Layout::transposed, Layout::row_gaps, Layout::strided, Layout::channels_last,
                Layout::offset, Layout::unaligned}),
      "if the kernel only ever gets dense inputs, promise that with `layout: contiguous`");
  attempt_with_hint(
      trials, sizes,
      "if the kernel is not meant for a size, say so in `dims:` (min, max, multiple_of)");
  if (guards) attempt_guarded(trials, sizes);
  trials.attempt_leniently(laid_out(trials, movable, {Layout::far}), "at offsets past 2^31");
  attempt_vast_tables(trials);
  std::string layouts = movable.empty() ? "" : "other layouts of " + listed(movable);
  if (guards) layouts += layouts.empty() ? "guard pages" : ", and guard pages";
  if (sizes.empty()) return layouts;
  return std::to_string(sizes.size()) + " awkward sizes" +
         (layouts.empty() ? "" : ", and " + layouts);
}

}  // namespace kg::harness::checks
