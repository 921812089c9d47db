#include "harness/targets/kernel/kernel_case.hpp"

#include <algorithm>

#include "harness/tensors/random.hpp"
#include "harness/tensors/summary.hpp"
#include "harness/verify/run_checks.hpp"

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

KernelCase::KernelCase(KernelWorkers& workers, const Workload& workload, DType dtype,
                       std::optional<std::int64_t> batch, std::uint64_t seed)
    : workers(workers),
      maker(workers, workload, dtype, seed),
      judge(workers),
      space(workload.dims),
      seed(seed) {
  choose_working_sizes(maker.sizes_at(batch));
  maker.find_fixed_inputs(working_sizes);
  study();
}

Sizes KernelCase::sizes_at(std::optional<std::int64_t> batch) const {
  return maker.sizes_at(batch);
}

Inputs KernelCase::ordinary_inputs(const Sizes& sizes, std::uint64_t from) {
  return maker.make({.sizes = sizes, .seed = from});
}

bool KernelCase::is_random() const { return judge.traits.random; }
bool KernelCase::has_varying_inputs() const { return inputs_vary; }

Verification KernelCase::verify(Runtime runtime, const std::vector<Sizes>& timed_sizes,
                                const std::function<void(Check)>& on_start) {
  return run_checks(*this, runtime, timed_sizes, on_start);
}

bool KernelCase::judge_timed(const Inputs& inputs, Runtime runtime, const Outcome& bases,
                             const Outcome& heads) {
  const bool independent = workers.settings().reference.has_value();
  if (independent && judge.close(inputs, bases, heads)) return true;
  const Ruling ruling =
      judge.rule_repeatedly(inputs, independent ? expected(inputs, runtime) : bases, heads);
  if (ruling.is_wrong()) {
    TrialRunner::fail({.sizes = inputs.sizes},
                      {ruling.message + " while it is timed", ruling.details});
  }
  return ruling.kind == Ruling::Kind::agrees;
}

Outcome KernelCase::expected(const Inputs& inputs, Runtime runtime) {
  Runner& reference = workers.reference();
  const bool plain = workers.settings().reference || !is_compiled(runtime);
  return reference.call(inputs, plain ? KernelWorkers::plain_runtime(reference) : runtime);
}

void KernelCase::choose_working_sizes(const Sizes& configured) {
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

void KernelCase::study() {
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
