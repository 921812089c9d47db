#include "harness/verify/judge.hpp"

#include <algorithm>
#include <cmath>

#include "harness/tensors/random.hpp"
#include "harness/tensors/summary.hpp"
#include "harness/verify/growth.hpp"
#include "harness/verify/messages.hpp"

namespace kg::harness {
namespace {

/// Head may be this many times as far from the float64 result as the reference is.
constexpr double kPreciseMultiple = 3;
/// And this many times as far from the reference as a rounding of the inputs moves it.
constexpr double kProbeMultiple = 2.5;
constexpr int kProbes = 16;
/// Outputs can grow without limit and lose nothing, as an exponential's do. So they widen a
/// gradient's tolerance by at most this factor, and never past this RMS error.
constexpr double kMostForOutputs = 30;
constexpr double kLoosestForOutputs = 1e-3;
/// A reference that strays by this share of its own values is no witness.
constexpr double kUselessSlack = 0.25;
/// What is excused once stays excused only up to this many tolerances. A larger error is a jump,
/// as at a tie, and must not cover for others.
constexpr double kMostExcused = 30;

Inputs in_float64(Inputs inputs) {
  const auto widen = [](std::vector<Argument>& arguments) {
    for (Argument& argument : arguments) {
      const Tensor* tensor = argument.tensor();
      if (tensor == nullptr || !is_floating(tensor->dtype) || bytes_of(tensor->dtype) == 1)
        continue;
      const bool complex = as_real(*tensor).dtype != tensor->dtype;
      argument.held = converted(*tensor, complex ? DType::complex128 : DType::float64);
    }
  };
  Setup setup = *inputs.setup;
  widen(setup.weights);
  widen(inputs.arguments);
  inputs.setup = std::make_shared<const Setup>(std::move(setup));
  inputs.dtype = DType::float64;
  return inputs;
}

Inputs nudged(Inputs inputs, int probe) {
  for (Argument& argument : inputs.arguments) {
    const Tensor* tensor = argument.tensor();
    if (tensor == nullptr || !is_floating(tensor->dtype) || argument.constant) continue;
    if (argument.role == Role::out || (!argument.free && summarise(*tensor).whole_numbers))
      continue;
    const std::uint64_t seed =
        derive(inputs.seed + static_cast<unsigned>(probe / 2), argument.name);
    argument.held = perturbed(*tensor, argument.constraints, seed, probe % 2 == 1);
  }
  return inputs;
}

bool is_all_zero(const Tensor& tensor) {
  const std::span bytes(tensor.data.get(), tensor.span_bytes());
  return std::ranges::all_of(bytes, [](std::byte each) { return each == std::byte{0}; });
}

/// What a kernel makes of zeros comes from its own constants, such as a guard against dividing by
/// zero, and matters however small it is.
bool comes_from_constants(const Inputs& inputs, const Tensor& result) {
  return std::ranges::all_of(inputs.arguments,
                             [](const Argument& argument) {
                               return !argument.free || is_all_zero(*argument.tensor());
                             }) &&
         std::ranges::any_of(inputs.arguments, &Argument::free) && !is_all_zero(result);
}

std::vector<Output> returned(const Outcome& outcome) {
  std::vector<Output> outputs = outcome.outputs;
  std::erase_if(outputs, [](const Output& output) { return !output.name.starts_with("output"); });
  return outputs;
}

}  // namespace

/// The ruling on one outcome.
class Judge::Hearing {
 public:
  Hearing(const Judge& judge, const Inputs& inputs, const Outcome& expected, const Outcome& actual)
      : judge_(judge),
        inputs_(inputs),
        reference_(expected),
        head_(actual),
        expected_(judge.results(inputs, expected, expected)),
        actual_(judge.results(inputs, actual, expected)) {}

  /// What no tolerance can excuse.
  [[nodiscard]] std::optional<Ruling> misconduct() const {
    if (auto objection = form_objection(expected_, actual_)) return objection;
    if (head_.overran && !reference_.overran) {
      return Ruling{Ruling::Kind::wrong,
                    "writes past the end of `" + inputs_.arguments[*head_.overran].name + "`"};
    }
    for (const auto& [index, tensor] : head_.written) {
      const Argument& argument = inputs_.arguments[index];
      if (argument.role != Role::in || reference_.written.contains(index) ||
          judge_.traits.writes.contains(index)) {
        continue;
      }
      return Ruling{Ruling::Kind::wrong,
                    "changes its input `" + argument.name + "`, which the reference leaves alone",
                    {"if it may be overwritten, give it `role: scratch`"}};
    }
    return std::nullopt;
  }

  /// Compares each result within the tolerance, and keeps the failures as disputes.
  void compare_all(const Excused& excused, bool without_outputs = false) {
    for (std::size_t index = 0; index < expected_.size(); ++index) {
      if (!expected_[index].tensor) continue;
      if (without_outputs && expected_[index].name.starts_with("output")) continue;
      Bounds bounds = bounds_for(index);
      if (const auto found = excused.find(expected_[index].name); found != excused.end()) {
        bounds.tolerance = found->second;
      }
      const Comparison comparison =
          compare(*actual_[index].tensor, *expected_[index].tensor, bounds);
      farthest_ = std::max(farthest_, comparison.error.rms);
      if (comparison.mismatch) disputes_.push_back({index, comparison, std::nullopt});
    }
  }

  [[nodiscard]] bool settled() const { return disputes_.empty(); }
  [[nodiscard]] double farthest() const { return farthest_; }

  /// Whether the reference has infinities or NaNs where ordinarily it has none.
  [[nodiscard]] bool reference_failed() const {
    return std::ranges::any_of(disputes_, [&](const Dispute& dispute) {
      const Output& output = expected_[dispute.index];
      return !judge_.traits.not_finite.contains(output.name) &&
             summarise(*output.tensor).not_finite > 0;
    });
  }

  [[nodiscard]] Ruling by_moments() const {
    for (const Dispute& dispute : disputes_) {
      if (!moments_agree(*actual_[dispute.index].tensor, *expected_[dispute.index].tensor)) {
        return {Ruling::Kind::wrong,
                "has another mean or spread than the reference in " + actual_[dispute.index].name};
      }
    }
    return {};
  }

  /// A fused backward pass recomputes its forward from saved sums, and so loses digits on large
  /// values where autograd's stored values lose none: torch's own attention does.
  void appeal_to_size_of_values() {
    const auto is_gradient = [&](const Dispute& dispute) {
      return expected_[dispute.index].name.starts_with("gradient");
    };
    if (std::ranges::none_of(disputes_, is_gradient)) return;
    const double for_inputs = std::pow(growth_of_inputs(judge_.traits, inputs_), 3);
    const double for_outputs = std::min(
        std::pow(growth_of_outputs(judge_.traits, returned(reference_)), 2), kMostForOutputs);
    std::erase_if(disputes_, [&](const Dispute& dispute) {
      if (!is_gradient(dispute)) return false;
      Bounds bounds = bounds_for(dispute.index);
      double factor =
          std::max(for_inputs, std::min(for_outputs, kLoosestForOutputs / bounds.tolerance.rms));
      if (factor == 1) return false;
      // With no digits left to compare, only infinities and NaNs still tell.
      if (bounds.tolerance.rms * factor > kUselessSlack) factor = 1e30;
      bounds.tolerance = {bounds.tolerance.worst * factor, bounds.tolerance.rms * factor};
      const bool excused =
          !compare(*actual_[dispute.index].tensor, *expected_[dispute.index].tensor, bounds)
               .mismatch;
      inconclusive_ = inconclusive_ || (excused && bounds.tolerance.rms > kUselessSlack);
      return excused;
    });
  }

  void appeal_to_float64(const Inputs& wide, const Outcome& outcome, Excused* excused) {
    const std::vector<Output> precise = judge_.results(wide, outcome, reference_);
    std::erase_if(disputes_, [&](const Dispute& dispute) {
      const Tensor* truth = counterpart(precise, dispute.index);
      if (truth == nullptr) return false;
      const Tensor& actual = *actual_[dispute.index].tensor;
      Bounds bounds = bounds_for(dispute.index);
      if (!is_floating(actual.dtype)) return identical(actual, *truth);
      if (compare(actual, *truth, bounds).mismatch) {
        const Slack slack{widened(std::nullopt, *expected_[dispute.index].tensor, *truth),
                          kPreciseMultiple, true};
        bounds.slack = &slack;
        const Comparison second = compare(actual, *truth, bounds);
        // The reference may do something else altogether in float64.
        if (second.mismatch || second.slack_share > kUselessSlack ||
            summarise(slack.distance).not_finite > 0) {
          return false;
        }
      }
      remember(dispute, excused);
      return true;
    });
  }

  void appeal_to_probe(const Inputs& moved, const Outcome& outcome, Excused* excused) {
    const std::vector<Output> probed = judge_.results(moved, outcome, reference_);
    std::erase_if(disputes_, [&](Dispute& dispute) {
      const Tensor* nearby = counterpart(probed, dispute.index);
      if (nearby == nullptr) return false;
      const Tensor& expected = *expected_[dispute.index].tensor;
      dispute.envelope = widened(dispute.envelope, expected, *nearby);
      const Slack slack{*dispute.envelope, kProbeMultiple, false};
      Bounds bounds = bounds_for(dispute.index);
      bounds.slack = &slack;
      const Comparison second = compare(*actual_[dispute.index].tensor, expected, bounds);
      dispute.comparison.mismatch = second.mismatch;
      if (second.mismatch) return false;
      inconclusive_ = inconclusive_ || second.slack_share > kUselessSlack;
      remember(dispute, excused);
      return true;
    });
  }

  [[nodiscard]] Ruling ruling() const {
    if (settled()) return {inconclusive_ ? Ruling::Kind::proves_nothing : Ruling::Kind::agrees};
    const Dispute& first = disputes_.front();
    return value_objection(actual_[first.index], first.comparison.mismatch.value());
  }

 private:
  struct Dispute {
    std::size_t index;
    Comparison comparison;
    std::optional<Tensor> envelope;
  };

  [[nodiscard]] const Tensor* counterpart(const std::vector<Output>& others,
                                          std::size_t index) const {
    const Output& output = expected_[index];
    const auto found = std::ranges::find(others, output.name, &Output::name);
    const bool fits = found != others.end() && found->tensor &&
                      as_real(*found->tensor).shape == as_real(*output.tensor).shape;
    return fits ? &*found->tensor : nullptr;
  }

  [[nodiscard]] Bounds bounds_for(std::size_t index) const {
    const Output& output = expected_[index];
    // A result is no finer than the coarsest numbers that went into it.
    DType dtype = output.tensor->dtype;
    for (const Argument& argument : inputs_.arguments) {
      const Tensor* tensor = argument.tensor();
      if (tensor != nullptr && bytes_of(tensor->dtype) > 1 && is_floating(dtype) &&
          epsilon_of(tensor->dtype) > epsilon_of(dtype)) {
        dtype = tensor->dtype;
      }
    }
    const RunSettings& settings = judge_.workers_.settings();
    const bool tf32 =
        settings.allow_tf32 && settings.device == Device::cuda && dtype == DType::float32;
    Bounds bounds{.tolerance = default_tolerance(tf32 ? DType::float16 : dtype)};
    if (const auto own = settings.tolerances.find(dtype); own != settings.tolerances.end()) {
      if (own->second.worst > 0) bounds.tolerance.worst = own->second.worst;
      if (own->second.rms > 0) bounds.tolerance.rms = own->second.rms;
    }
    // 1 - x has an error of one rounding of 1, however small the result.
    const auto usual = judge_.traits.magnitudes.find(output.name);
    if (usual != judge_.traits.magnitudes.end() && !comes_from_constants(inputs_, *output.tensor)) {
      bounds.floor = std::min(2 * epsilon_of(dtype), bounds.tolerance.rms / 4) * usual->second;
    }
    if (const auto batch = inputs_.sizes.find(kBatch); batch != inputs_.sizes.end()) {
      bounds.batch = batch->second;
    }
    return bounds;
  }

  void remember(const Dispute& dispute, Excused* excused) const {
    if (excused == nullptr) return;
    const Tolerance usual = bounds_for(dispute.index).tolerance;
    const Tolerance seen = dispute.comparison.error;
    if (seen.worst > kMostExcused * usual.worst || seen.rms > kMostExcused * usual.rms) return;
    Tolerance& allowed = excused->try_emplace(expected_[dispute.index].name, usual).first->second;
    allowed = {std::max(allowed.worst, 1.5 * seen.worst), std::max(allowed.rms, 1.25 * seen.rms)};
  }

  const Judge& judge_;
  const Inputs& inputs_;
  const Outcome& reference_;
  const Outcome& head_;
  std::vector<Output> expected_;
  std::vector<Output> actual_;
  std::vector<Dispute> disputes_;
  double farthest_ = 0;
  bool inconclusive_ = false;
};

std::vector<Output> Judge::results(const Inputs& inputs, const Outcome& outcome,
                                   const Outcome& expected) const {
  std::vector<Output> all = outcome.outputs;
  for (std::size_t index = 0; index < inputs.arguments.size(); ++index) {
    const Argument& argument = inputs.arguments[index];
    const bool counts = argument.role != Role::in || traits.writes.contains(index) ||
                        expected.written.contains(index);
    if (!counts || argument.role == Role::scratch || argument.tensor() == nullptr) continue;
    const auto written = outcome.written.find(index);
    all.push_back({"argument['" + argument.name + "']", "a tensor",
                   written != outcome.written.end() ? written->second : *argument.tensor()});
  }
  return all;
}

Ruling Judge::rule(const Inputs& inputs, const Outcome& expected, const Outcome& actual) {
  return hear(inputs, expected, actual, nullptr);
}

Ruling Judge::rule_repeatedly(const Inputs& inputs, const Outcome& expected,
                              const Outcome& actual) {
  return hear(inputs, expected, actual, &excused_[inputs.sizes]);
}

Ruling Judge::hear(const Inputs& inputs, const Outcome& expected, const Outcome& actual,
                   Excused* excused) {
  Hearing hearing(*this, inputs, expected, actual);
  if (auto objection = hearing.misconduct()) return *objection;
  const std::optional<Symbol>& custom = workers_.settings().compare;
  if (custom) {
    const std::string objection = workers_.helper().with_worker([&](Worker& worker) {
      return worker.compare(*custom, returned(expected), returned(actual), inputs);
    });
    if (!objection.empty()) {
      return {Ruling::Kind::wrong, "fails the config's own comparison", {"compare: " + objection}};
    }
  }
  hearing.compare_all(excused != nullptr ? *excused : Excused{}, custom.has_value());
  if (hearing.settled()) return {};
  if (hearing.reference_failed()) return {Ruling::Kind::proves_nothing};
  if (traits.unseedable) return hearing.by_moments();
  hearing.appeal_to_size_of_values();

  const auto ask = [](Runner& runner, const Inputs& question) -> std::optional<Outcome> {
    try {
      return runner.call(question, KernelWorkers::plain_runtime(runner));
    } catch (const Fault& fault) {
      if (!fault.is_the_kernels()) throw;
      return std::nullopt;
    }
  };
  if (inputs.dtype != DType::float64 && has_float64_ && !hearing.settled()) {
    const Inputs wide = in_float64(inputs);
    const std::optional<Outcome> outcome = ask(workers_.precise(), wide);
    has_float64_ = outcome.has_value();
    if (outcome) hearing.appeal_to_float64(wide, *outcome, excused);
  }
  for (int probe = 0; probe < kProbes && !hearing.settled(); ++probe) {
    const Inputs moved = nudged(inputs, probe);
    const std::optional<Outcome> outcome = ask(workers_.probe(), moved);
    if (!outcome) break;
    hearing.appeal_to_probe(moved, *outcome, excused);
  }
  return hearing.ruling();
}

bool Judge::close(const Inputs& inputs, const Outcome& expected, const Outcome& actual) const {
  Hearing hearing(*this, inputs, expected, actual);
  if (hearing.misconduct()) return false;
  hearing.compare_all({});
  return hearing.settled();
}

double Judge::distance(const Inputs& inputs, const Outcome& expected, const Outcome& actual) const {
  Hearing hearing(*this, inputs, expected, actual);
  if (hearing.misconduct()) return 1;
  hearing.compare_all({});
  // Wrong integers and misplaced NaNs have no distance of their own.
  const double farthest = hearing.farthest();
  return (farthest == 0 && !hearing.settled()) || !std::isfinite(farthest) ? 1 : farthest;
}

bool identical(const std::vector<Output>& left, const std::vector<Output>& right) {
  return std::ranges::equal(left, right, [](const Output& one, const Output& two) {
    return one.kind == two.kind && one.tensor.has_value() == two.tensor.has_value() &&
           (!one.tensor || identical(*one.tensor, *two.tensor));
  });
}

bool identical(const Outcome& left, const Outcome& right) {
  return identical(left.outputs, right.outputs) &&
         std::ranges::equal(left.written, right.written, [](const auto& one, const auto& two) {
           return one.first == two.first && identical(one.second, two.second);
         });
}

}  // namespace kg::harness
