#include "harness/verify/verifier.hpp"

#include <algorithm>

#include "harness/model/random.hpp"
#include "harness/tensors/summary.hpp"

namespace kg::harness {
namespace {

constexpr double kWorkingBytes = 1 << 20;
/// Several waves of the largest GPUs, so that a persistent kernel takes more than one tile.
constexpr double kWorkingBytesOnGpu = 16 << 20;
constexpr double kWorkingSeconds = 4e-3;
/// Of the gate's own work on a trial's inputs and results.
constexpr double kSecondsToDrawAndCompareAByte = 2e-9;
/// Smaller sizes that leave more of a call's time than this are not worth what they hide.
constexpr double kWorthwhileShare = 0.8;
/// Past this many times too large, any gain is worthwhile.
constexpr double kBearableExcess = 5;
/// Sizes at or below this have little left to give, and hide faults of indexing.
constexpr std::int64_t kSmallestWorkingSize = 4;
/// A value this many times the size of the rest would swamp their scale.
constexpr double kDwarfing = 100;
/// Two random results may be close by chance.
constexpr int kRepeatsForRandomness = 4;

bool same_values(const Inputs& left, const Inputs& right) {
  return std::ranges::equal(left.arguments.leaves, right.arguments.leaves,
                            [](const auto& one, const auto& two) {
                              return one.tensor() == nullptr || two.tensor() == nullptr ||
                                     identical(*one.tensor(), *two.tensor());
                            });
}

/// From one result on two sets of inputs.
Traits::Result traits_of(const Tensor& one, const Tensor& another) {
  const Summary summary = summarise(one);
  const Summary other = summarise(another);
  Traits::Result traits{.magnitude = summary.magnitude,
                        .not_finite = summary.not_finite > 0 && other.not_finite > 0};
  const double extreme = summary.greatest > -summary.least ? summary.greatest : summary.least;
  if (is_floating(one.dtype) && (extreme == other.least || extreme == other.greatest)) {
    const double rest = summarise(one, extreme).magnitude;
    if (rest > 0 && std::abs(extreme) > kDwarfing * rest) {
      traits.filler = extreme;
      traits.magnitude = rest;
    }
  }
  return traits;
}

/// Sums in a random order, as atomics give, move a result by roundings. Half its digits are more.
bool differs_by_more_than_roundings(const Inputs& inputs, const ResultPair& pair) {
  const double epsilon = epsilon_of(Judge::precision_of(inputs, *pair.expected.tensor));
  const double most = std::min(8 * std::sqrt(epsilon), 0.25);
  Bounds bounds = pair.bounds;
  bounds.tolerance = {.worst = HUGE_VAL, .rms = most};
  bounds.batch = 1;
  return compare(*pair.actual.tensor, *pair.expected.tensor, bounds).mismatch.has_value();
}

}  // namespace

Verifier::Verifier(const Code& code, const RunSettings& settings, const Workload& workload,
                   DType dtype, std::optional<std::int64_t> batch, std::uint64_t seed)
    : settings(settings),
      project(code.project),
      maker(code.project, settings, workload, dtype, seed),
      judge(settings, code.project, code.precise, code.probe),
      space(workload.dims),
      seed(seed),
      reference_(code.reference) {
  choose_working_sizes(maker.sizes_at(batch));
  maker.find_fixed_inputs(working_sizes);
  if (project.offers().has_state) find_written_state();
  study();
}

Verifier::Cost Verifier::cost_at(const Sizes& sizes) {
  const Inputs inputs = maker.make({.sizes = sizes, .seed = derive(seed, "size")});
  // A first call at a shape may import, compile or tune, which is no part of the kernel's work.
  Cost cost{static_cast<double>(inputs.bytes()),
            effort_of(inputs, reference_.call(inputs), settings)};
  try {
    cost.effort = effort_of(inputs, reference_.call(inputs, {.count = true}), settings);
  } catch (const Fault& fault) {
    // A kernel need not bear being counted.
    if (!fault.is_the_kernels()) throw;
  }
  return cost;
}

double Verifier::seconds_for(const Inputs& inputs) const {
  const auto bytes = static_cast<double>(inputs.bytes());
  const double share = working_cost_.bytes > 0 ? bytes / working_cost_.bytes : 1;
  const auto calls = static_cast<double>(2 * (1 + inputs.earlier.size()));
  // No trial is given up for a guess.
  return calls * share * working_cost_.effort.counted + bytes * kSecondsToDrawAndCompareAByte;
}

void Verifier::choose_working_sizes(const Sizes& configured) {
  // Takes these sizes, and gives how many times too large a trial at them is.
  const auto excess = [&](const Sizes& sizes) {
    working_cost_ = cost_at(sizes);
    working_sizes = sizes;
    const double most_bytes = settings.device == Device::cpu ? kWorkingBytes : kWorkingBytesOnGpu;
    return std::max(working_cost_.bytes / most_bytes,
                    working_cost_.effort.guessed / kWorkingSeconds);
  };
  const auto try_sizes = [&](const Sizes& sizes) -> std::optional<double> {
    try {
      return excess(sizes);
    } catch (const Unsuitable&) {
      return std::nullopt;
    } catch (const Fault& fault) {
      if (!fault.is_the_kernels()) throw;
      return std::nullopt;
    }
  };

  double too_large = 0;
  try {
    too_large = excess(configured);
  } catch (const Fault& fault) {
    if (fault.kind != Fault::Kind::raised || !maker.setups().cast_all_attributes()) throw;
    too_large = excess(configured);
  }
  // In a batch of one, no item can be mixed up with another.
  if (const auto batch = configured.find(kBatch); batch != configured.end() && batch->second == 1) {
    too_large = try_sizes(space.with(configured, kBatch, 2)).value_or(too_large);
  }
  while (too_large > 1) {
    Sizes smaller = working_sizes;
    for (int step = 0; std::pow(2, step) < too_large; ++step) {
      smaller = space.halved(smaller, kSmallestWorkingSize).value_or(smaller);
    }
    // A size that the kernel ties to something else stays, but the batch can still go.
    const Sizes fewer = working_sizes.contains(kBatch) && working_sizes.at(kBatch) > 2
                            ? space.with(working_sizes, kBatch, 2)
                            : working_sizes;
    const Sizes before = working_sizes;
    const Cost cost_before = working_cost_;
    std::optional<double> found = smaller != before ? try_sizes(smaller) : std::nullopt;
    if (!found && fewer != before) found = try_sizes(fewer);
    if (found > kWorthwhileShare * too_large && too_large < kBearableExcess) {
      working_sizes = before;
      working_cost_ = cost_before;
      return;
    }
    too_large = found.value_or(0);
  }
}

void Verifier::find_written_state() {
  const auto changes = [&](const char* label) {
    const Inputs inputs = maker.make({.sizes = working_sizes, .seed = derive(seed, label)});
    return reference_.call(inputs, {.discard = true, .observe = true}).effects.state;
  };
  reference_.restart();
  std::set<StateSlot> written = changes("first call");
  // An attribute that only the first call sets is a cache, and is left to the kernel.
  std::erase_if(written, [](const StateSlot& slot) { return slot.role == StateRole::attribute; });
  written.merge(changes("second call"));
  maker.setups().watch({written.begin(), written.end()});
}

void Verifier::study() {
  Traits& traits = judge.traits;
  const Trial trial{.sizes = working_sizes, .seed = derive(seed, "study")};
  const Inputs inputs = maker.make(trial);
  const Outcome first = reference_.call(inputs).kept();
  for (const Output& output : first.outputs) {
    for (const Output::Key& key : output.path) {
      const auto* field = std::get_if<std::string>(&key);
      if (field != nullptr && output.role == Output::Role::result && settings.backward)
        maker.result_fields.push_back(*field);
    }
  }
  for (const auto& [index, tensor] : first.written) {
    traits.writes.insert(inputs.arguments.leaves[index].name);
  }
  for (const Argument& argument : inputs.arguments.leaves) {
    if (!argument.free || !is_floating(argument.tensor()->dtype)) continue;
    traits.inputs[argument.name] = summarise(*argument.tensor()).magnitude;
  }

  const Inputs others = maker.make({.sizes = working_sizes, .seed = derive(seed, "others")});
  const Outcome second = reference_.call(others);
  traits.inputs_vary = !same_values(inputs, others);
  traits.constant = traits.inputs_vary && identical(first, second);
  const std::vector<Output> seconds = judge.results(others, second, second);
  for (const Output& result : judge.results(inputs, first, first)) {
    const auto other = std::ranges::find(seconds, result.name(), &Output::name);
    const bool twice = other != seconds.end() && other->tensor;
    if (!result.tensor) continue;
    traits.results[result.name()] =
        traits_of(*result.tensor, twice ? *other->tensor : *result.tensor);
  }
  find_random_results(trial, first);
  // The config's own comparison has the last word on what the kernel returns.
  for (const Output& output : first.outputs) {
    if (settings.compare && output.role == Output::Role::result)
      traits.results[output.name()].random = false;
  }
}

void Verifier::find_random_results(Trial trial, const Outcome& first) {
  const auto varying = [&](bool reseeded_alike) {
    std::set<std::string> names;
    for (int repeat = 0; repeat < kRepeatsForRandomness; ++repeat) {
      trial.repeat += reseeded_alike ? 0 : 1;
      const Inputs inputs = maker.make(trial);
      const Outcome again = reference_.call(inputs);
      if (identical(first, again) && !settings.random) break;
      const auto matched = judge.paired(inputs, first, again);
      const auto* pairs = std::get_if<std::vector<ResultPair>>(&matched);
      for (const ResultPair& pair : pairs != nullptr ? *pairs : std::vector<ResultPair>{}) {
        if (differs_by_more_than_roundings(inputs, pair)) names.insert(pair.expected.name());
        // The config's word is taken for it, however little a result depends on its seed.
        if (settings.random && !reseeded_alike &&
            !identical(*pair.expected.tensor, *pair.actual.tensor)) {
          names.insert(pair.expected.name());
        }
      }
    }
    return names;
  };
  const std::set<std::string> unseedable = varying(true);
  const std::set<std::string> seeded = varying(false);
  judge.traits.unseedable = !unseedable.empty();
  judge.traits.random = !unseedable.empty() || !seeded.empty();
  for (auto& [name, result] : judge.traits.results) {
    result.random = unseedable.contains(name) || (settings.random && seeded.contains(name));
  }
}

}  // namespace kg::harness
