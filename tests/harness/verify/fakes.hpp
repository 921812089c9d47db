#pragma once

#include <doctest/doctest.h>

#include <functional>

#include "harness/model/random.hpp"
#include "harness/tensors/chunks.hpp"
#include "harness/verify/run_checks.hpp"

/// Kernels as lambdas over small tensors, with no Python and no process.
namespace kg::harness::fakes {

/// What a fake kernel sees of one call.
struct Call {
  const Inputs& inputs;
  const CallOptions& options;
  /// Since the side was last restarted, this one left out.
  int calls_before = 0;

  [[nodiscard]] const Argument& leaf(const std::string& name = "x") const {
    return *std::ranges::find(inputs.arguments.leaves, name, &Argument::name);
  }
  [[nodiscard]] const Tensor& x() const { return *leaf().tensor(); }
};

using Kernel = std::function<Outcome(const Call&)>;

inline Outcome giving(const Tensor& tensor) {
  return {.outputs = {{.tensor = contiguous(tensor), .strides = contiguous_strides(tensor.shape)}}};
}

inline std::vector<double> values_of(const Tensor& tensor) {
  std::vector<double> values;
  for_each_value(tensor, [&](double value) { values.push_back(value); });
  return values;
}

inline Tensor tensor_of(DType dtype, const Shape& shape, const std::vector<double>& values) {
  const Tensor tensor = Tensor::allocate(dtype, shape);
  write_elements<double>(tensor, 0, values);
  return tensor;
}

/// `change(value)` for each value of x.
template <typename Change>
Kernel elementwise(Change change) {
  return [change](const Call& call) {
    return giving(mapped(call.x(), [&](double value, auto) { return change(value); }));
  };
}

inline const Kernel kDoubles = elementwise([](double value) { return 2 * value; });

/// Right, except in the calls that `is_hit` picks.
inline Kernel wrong_when(const std::function<bool(const Call&)>& is_hit) {
  return [is_hit](const Call& call) {
    return is_hit(call) ? elementwise([](double value) { return 3 * value + 1; })(call)
                        : kDoubles(call);
  };
}

struct FakeSide : Callable {
  FakeSide(Side side, const Kernel& kernel) : side(side), kernel(kernel) {}

  Outcome call(const Inputs& inputs, const CallOptions& options = {}) override {
    ++calls;
    for (const Inputs& before : inputs.earlier) call(before);
    try {
      return kernel({inputs, options, since_restart++});
    } catch (const std::invalid_argument& error) {
      throw Fault(Fault::Kind::raised, side, std::string("raised ") + error.what());
    }
  }
  bool results_change(std::span<const Inputs> given, Seconds pause) override {
    return given.size() > 1 ? reuses_results : finishes_late && pause.count() > 0;
  }
  Setup construct(const MakeRequest& request) override {
    const auto draw = [&](double scale, std::uint64_t seed) {
      return generate(request.dtype, {256}, {.scale = scale}, {}, seed);
    };
    return {.weights = {{{StateRole::parameter, "drawn"}, draw(drawn_scale, request.seed), true},
                        {{StateRole::parameter, "fixed"}, draw(1, 0), true}},
            .training = true};
  }
  void restart() override { since_restart = 0; }
  std::vector<std::string> harmless_tricks() override { return {}; }

  Side side;
  const Kernel& kernel;
  int calls = 0;
  int since_restart = 0;
  bool reuses_results = false;
  bool finishes_late = false;
  double drawn_scale = 1;
};

inline InputSpec tensor_spec(const std::string& name, const std::vector<std::string>& shape) {
  TensorSpec spec;
  for (const std::string& length : shape) spec.shape.emplace_back(length);
  return {name, spec};
}

/// A kernel of `x: [batch, n]` whose sides both double it, until a test says otherwise.
struct Bench : ProjectCode {
  Offers offers() override { return {.has_state = has_state}; }
  Drawn draw(const std::optional<Symbol>&, const MakeRequest& request) override {
    return {generator(request), true};
  }
  Setup construct(const MakeRequest& request) override { return base_side.construct(request); }
  std::string compare(const std::vector<Output>&, const std::vector<Output>&,
                      const Inputs&) override {
    return "";
  }

  Verifier& verifier() {
    if (!made) {
      made.emplace(Verifier::Code{*this, base_side, other_side, other_side}, settings, workload,
                   dtype, 2, seed);
    }
    return *made;
  }
  Inputs inputs(const Distribution& values = {}, std::uint64_t from = 7) {
    return verifier().maker.make(
        {.sizes = verifier().working_sizes, .seed = from, .distributions = {values}});
  }
  Ruling rule(const Distribution& values = {}) {
    const Inputs given = inputs(values);
    return verifier().judge.rule(given, base_side.call(given), head_side.call(given));
  }
  /// With every failure accepted, so that each check has its say.
  Verification verify(bool goes_on = true) {
    CheckPlan plan;
    for (const std::int64_t batch : batches) {
      plan.timed_sizes.push_back(verifier().maker.sizes_at(batch));
    }
    for (const auto name : kCheckNames) {
      if (goes_on) plan.accepted.insert(check_named(name).value());
    }
    return last = run_checks(verifier(),
                             {.head = head_side,
                              .base = &base_side,
                              .reference = base_side,
                              .contexts = contexts},
                             plan);
  }
  /// The names of the checks that fail, with a space after each.
  std::string failing(bool goes_on = true) {
    std::string names;
    for (const CheckOutcome& outcome : verify(goes_on).outcomes) {
      if (outcome.failure) names += std::string(name_of(outcome.check)) + " ";
    }
    return names;
  }
  [[nodiscard]] const CheckOutcome& outcome(Check check) const {
    return *std::ranges::find(last.outcomes, check, &CheckOutcome::check);
  }

  Kernel base = kDoubles;
  Kernel head = kDoubles;
  FakeSide base_side{Side::base, base};
  FakeSide other_side{Side::base, base};
  FakeSide head_side{Side::head, head};
  std::function<Arguments(const MakeRequest&)> generator;
  bool has_state = false;
  std::set<Context> contexts;
  RunSettings settings;
  Workload workload{.dims = {{"n", 48}}, .inputs = {tensor_spec("x", {"batch", "n"})}};
  DType dtype = DType::float32;
  std::uint64_t seed = 1;
  std::vector<std::int64_t> batches{2};
  std::optional<Verifier> made;
  Verification last;
};

}  // namespace kg::harness::fakes
