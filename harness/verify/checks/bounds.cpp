#include <fmt/format.h>

#include "harness/tensors/summary.hpp"
#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {
namespace {

using Results = std::map<std::string, Summary>;

Results integer_results(const Outcome& outcome) {
  Results found;
  for (const Output& output : outcome.outputs) {
    if (output.role == Output::Role::result && output.tensor && !is_floating(output.tensor->dtype))
      found[output.name()] = summarise(*output.tensor);
  }
  return found;
}

/// Empty if it gives no answer.
Results integer_results(Callable& side, const Inputs& inputs) {
  try {
    return integer_results(side.call(inputs));
  } catch (const Fault& fault) {
    if (!fault.is_the_kernels()) throw;
    return {};
  }
}

struct Bounds {
  double first = 0;
  double last = 0;
  [[nodiscard]] bool hold(const Summary& values) const {
    return values.least >= first && values.greatest <= last;
  }
};

/// The results that give one position in each row of `trial.only`, or one in all of it, counted
/// from 0 or from 1. Reversing the input mirrors those, and not a count, a sum or a code.
std::map<std::string, Bounds> positions_in(TrialRunner& trials, Trial trial) {
  trial.patch.reset();
  const std::optional<Inputs> plain = trials.inputs_for(trial);
  trial.change = Trial::Change::reversed;
  const std::optional<Inputs> mirrored = trials.inputs_for(trial);
  if (!plain || !mirrored) return {};
  const Tensor& input =
      *std::ranges::find(plain->arguments.leaves, trial.only, &Argument::name)->tensor();
  const Results backwards = integer_results(trials.sides.reference, *mirrored);
  const auto is_near = [](double one, double two) { return std::abs(one - two) < 1e-6; };
  std::map<std::string, Bounds> found;
  for (const auto& [name, forwards] : integer_results(trials.sides.reference, *plain)) {
    const auto other = backwards.find(name);
    if (other == backwards.end() || is_near(forwards.mean, other->second.mean)) continue;
    const std::int64_t length = input.size() / std::max<std::int64_t>(forwards.finite, 1);
    const bool is_a_rows =
        std::ranges::count(input.shape, length) == 1 && input.shape.back() == length;
    if (!is_a_rows && length != input.size()) continue;
    for (const double first : {0.0, 1.0}) {
      const Bounds bounds{first, first + static_cast<double>(length - 1)};
      if (is_near(forwards.mean + other->second.mean, bounds.first + bounds.last))
        found[name] = bounds;
    }
  }
  return found;
}

void check_positions(TrialRunner& trials, const Trial& trial, const Inputs& inputs,
                     const Results& heads) {
  // Where a row has no number at all, "none of them" is an honest answer.
  const Patch::Part part = trial.patch.value().part;
  if (heads.empty() || part == Patch::Part::everywhere || part == Patch::Part::last_slice) return;
  for (const auto& position : positions_in(trials, trial)) {
    const std::string& name = position.first;
    const Bounds& bounds = position.second;
    const auto stays_inside = [&](Callable& side) {
      const Results theirs = integer_results(side, inputs);
      return theirs.contains(name) && bounds.hold(theirs.at(name));
    };
    if (!heads.contains(name) || bounds.hold(heads.at(name)) ||
        !stays_inside(trials.sides.reference) ||
        (trials.sides.base != nullptr && !stays_inside(*trials.sides.base))) {
      continue;
    }
    const Summary& ours = heads.at(name);
    TrialRunner::fail(
        trial, {fmt::format("gives a position outside `{}` in {}, and the reference does not",
                            trial.only, name),
                {fmt::format("it gives {}, where the positions are {} to {}",
                             ours.least < bounds.first ? ours.least : ours.greatest, bounds.first,
                             bounds.last),
                 "if the input is always finite, give it a `range`"}});
  }
}

}  // namespace

void check_bounds(TrialRunner& trials, const std::vector<Trial>& not_finite) {
  for (const Trial& trial : not_finite) {
    if (trials.out_of_effort()) return;
    const std::optional<Inputs> inputs = trials.inputs_for(trial);
    if (!inputs) continue;
    Results heads;
    try {
      heads = integer_results(trials.sides.head.call(*inputs));
    } catch (const Fault& fault) {
      if (!fault.is_the_kernels()) throw;
      // An error or a failed assertion is a refusal.
      if (fault.kind != Fault::Kind::died ||
          std::string_view(fault.what()).find("SIGSEGV") == std::string_view::npos) {
        // Each further one would cost a whole `call_timeout`.
        if (fault.kind == Fault::Kind::timed_out) return;
        continue;
      }
      if (TrialRunner::Ended ended = trials.play(trial); ended.heads_fault)
        trials.conclude(trial, std::move(ended));
    }
    check_positions(trials, trial, *inputs, heads);
  }
}

}  // namespace kg::harness::checks
