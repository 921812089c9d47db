#include "harness/verify/checks/edge_trials.hpp"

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
  Sizes roomy = verifier.space.with(small, name, kPastOneBlock);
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

}  // namespace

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

std::vector<Trial> every_length(TrialRunner& trials) {
  // The bytes of the widest vector, and the rows of a large register tile.
  constexpr std::int64_t kLanes = 64;
  constexpr std::int64_t kRows = 8;
  // Past the lengths at which most kernels change their ways, and still cheap.
  constexpr std::int64_t kLong = 4096 + kLanes;
  constexpr int kMixedTrials = 32;
  const SizeSpace& space = trials.verifier.space;
  const Sizes& usual = trials.working_sizes();
  const Sizes small = space.capped(usual, kBystander);
  const auto width_of = [&](const std::string& name) {
    return name == kBatch && usual.size() > 1 && usual.at(name) <= kRows ? kRows : kLanes;
  };
  std::vector<Trial> all;
  std::set<Sizes> seen{usual};
  const auto add = [&](const Sizes& sizes) {
    if (seen.insert(sizes).second) all.push_back(trials.trial_at(sizes));
  };
  for (const auto& [name, size] : usual) {
    // A size that comes in blocks is tried at every count of them.
    const std::int64_t least = space.nearest(name, 1);
    const std::int64_t step = space.step_of(name);
    const std::int64_t longest = std::max(size, 2 * kLanes + 1);
    for (std::int64_t count = 0; count <= 2 * width_of(name); ++count) {
      add(space.with(small, name, std::min(least + count * step, longest)));
    }
    for (std::int64_t count = 1; count <= width_of(name); ++count) {
      const std::int64_t from = count <= kRows ? size : std::min(size, kLong + size % kLanes);
      add(space.with(small, name, std::max(from - count * step, least)));
    }
  }
  // A tile's corner is met only where several sizes leave a remainder.
  for (int count = 0; count < kMixedTrials && usual.size() > 1; ++count) {
    Sizes sizes = usual;
    for (auto& [name, size] : sizes) {
      const auto most = static_cast<double>(std::clamp(size, kRows, kLanes));
      size = space.nearest(name, std::llround(trials.random.between(1, most + 1)));
    }
    add(sizes);
  }
  return all;
}

std::vector<Trial> with_common_bytes(TrialRunner& trials, const std::vector<Trial>& sizes) {
  // The least three or four of 256 values.
  constexpr Distribution kFewBytes{.scale = 0.25, .offset = -2.6};
  const std::vector<Argument> free = trials.free_inputs();
  std::vector<Argument> bytes = free;
  std::erase_if(bytes, [](const Argument& input) {
    return input.tensor()->dtype != DType::uint8 && input.tensor()->dtype != DType::int8;
  });
  std::vector<Trial> all;
  for (const Trial& each : bytes.empty() ? std::vector<Trial>{} : sizes) {
    all.push_back(trials.trial_at(each.sizes));
    const Argument& input = bytes[all.size() / 2 % bytes.size()];
    const auto [low, high] = input.constraints.range.value_or(std::pair{0.0, 1.0});
    if (all.size() % 2 == 0 && low <= 0 && high > 0) {
      all.back().only = input.name;
      all.back().patch = Patch{0, Patch::Part::everywhere};
    } else {
      all.back().distributions = {kFewBytes};
      if (bytes.size() < free.size()) all.back().only = input.name;
    }
  }
  return all;
}

std::vector<Argument> movable_inputs(TrialRunner& trials) {
  constexpr std::size_t kMostInputs = 8;
  std::vector<Argument> movable = trials.free_inputs();
  std::erase_if(movable, [](const Argument& input) {
    return input.fixed_layout || input.tensor()->shape.empty();
  });
  return some_of(std::move(movable), kMostInputs, trials.random);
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

std::vector<Trial> other_layouts(TrialRunner& trials, const std::vector<Argument>& inputs) {
  using enum Trial::Layout;
  return laid_out(trials, inputs,
                  {transposed, row_gaps, strided, channels_last, offset, unaligned});
}

}  // namespace kg::harness::checks
