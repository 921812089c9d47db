#include "harness/trials/subject.hpp"

#include <algorithm>

#include "harness/tensors/random.hpp"
#include "harness/tensors/summary.hpp"

namespace kg::harness {
namespace {

constexpr double kWorkingBytes = 1 << 20;
constexpr double kWorkingNanoseconds = 20e6;
/// Sizes at or below this have little left to give, and hide faults of indexing.
constexpr std::int64_t kSmallestWorkingSize = 4;

bool same_values(const Inputs& left, const Inputs& right) {
  return std::ranges::equal(left.arguments, right.arguments, [](const auto& one, const auto& two) {
    return one.tensor() == nullptr || two.tensor() == nullptr ||
           identical(*one.tensor(), *two.tensor());
  });
}

}  // namespace

Subject::Subject(Crew& crew, const Workload& workload, DType dtype,
                 std::optional<std::int64_t> batch, std::uint64_t seed)
    : crew(crew),
      maker(crew, workload, dtype, seed),
      judge(crew),
      space(workload.dims),
      seed(seed) {
  choose_working_sizes(maker.sizes_at(batch));
  maker.find_fixed_inputs(working_sizes);
  study();
}

Outcome Subject::expected(const Inputs& inputs, Runtime runtime) {
  Runner& reference = crew.reference();
  const bool plain = crew.contract().reference || !is_compiled(runtime);
  return reference.call(inputs, plain ? Crew::plain_runtime(reference) : runtime);
}

void Subject::choose_working_sizes(const Sizes& configured) {
  // How many times too large a trial at these sizes is.
  const auto excess = [&](const Sizes& sizes) {
    const Inputs inputs = maker.make({.sizes = sizes, .seed = derive(seed, "size")});
    const double by_bytes = static_cast<double>(inputs.bytes()) / kWorkingBytes;
    double ns = expected(inputs, Runtime::pytorch_eager).ns;
    // A first call is often slow for reasons of its own.
    if (by_bytes <= 1 && ns > kWorkingNanoseconds && ns < 1e9) {
      ns = expected(inputs, Runtime::pytorch_eager).ns;
    }
    return std::max(by_bytes, ns / kWorkingNanoseconds);
  };
  const auto try_sizes = [&](const Sizes& sizes) -> std::optional<double> {
    try {
      const double found = excess(sizes);
      working_sizes = sizes;
      return found;
    } catch (const Unsuitable&) {
      return std::nullopt;
    } catch (const Fault& fault) {
      if (!fault.is_the_kernels()) throw;
      return std::nullopt;
    }
  };

  working_sizes = configured;
  double too_large = excess(configured);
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
    std::optional<double> found = smaller != working_sizes ? try_sizes(smaller) : std::nullopt;
    if (!found && fewer != working_sizes) found = try_sizes(fewer);
    too_large = found.value_or(0);
  }
}

void Subject::study() {
  Traits& traits = judge.traits;
  Trial trial{.sizes = working_sizes, .seed = derive(seed, "study")};
  const auto run = [&](const Inputs& inputs) { return expected(inputs, Runtime::pytorch_eager); };

  Inputs inputs = maker.make(trial);
  std::vector<std::string> written_buffers;
  for (const Output& output : run(inputs).outputs) {
    for (const Argument& weight : inputs.setup->weights) {
      if (output.name == "buffer['" + weight.name + "']" &&
          !identical(*output.tensor, *weight.tensor())) {
        written_buffers.push_back(weight.name);
      }
    }
  }
  maker.setups().watch_buffers(written_buffers);

  inputs = maker.make(trial);
  const Outcome first = run(inputs).kept();
  for (const Argument& argument : inputs.arguments) {
    if (!argument.free || !is_floating(argument.tensor()->dtype)) continue;
    const Summary summary = summarise(*argument.tensor());
    if (summary.peak() > 0) traits.inputs[argument.name] = summary;
  }
  for (const auto& [index, tensor] : first.written) traits.writes.insert(index);
  for (const Output& result : judge.results(inputs, first, first)) {
    if (!result.tensor) continue;
    const Summary summary = summarise(*result.tensor);
    traits.magnitudes[result.name] = summary.magnitude;
    if (summary.not_finite > 0) traits.not_finite.insert(result.name);
  }
  traits.unseedable = !judge.close(inputs, first, run(inputs));
  ++trial.repeat;
  traits.random = traits.unseedable || !judge.close(inputs, first, run(maker.make(trial)));

  const Inputs others = maker.make({.sizes = working_sizes, .seed = derive(seed, "others")});
  inputs_vary = !same_values(inputs, others);
  traits.constant = inputs_vary && identical(first, run(others));
}

}  // namespace kg::harness
