#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/tensors/summary.hpp"
#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {
namespace {

/// Fewer random values than this say little of how they were drawn.
constexpr std::int64_t kLeastDrawnValues = 64;
constexpr int kCallsInARun = 4;

/// Weights that a seed draws need not be equal, but their mean and size must be.
void compare_drawn_weights(TrialRunner& trials, const Trial& trial, const Inputs& inputs) {
  const Setup heads = trials.sides.head.construct(
      {inputs.dtype, inputs.sizes, inputs.file_sizes, {}, inputs.setup->seed, inputs.setup->init});
  for (const Weight& weight : inputs.setup->weights) {
    const auto own = std::ranges::find(heads.weights, weight.name, &Weight::name);
    if (weight.as_constructed || own == heads.weights.end() ||
        own->tensor.shape != weight.tensor.shape || weight.tensor.size() < kLeastDrawnValues) {
      continue;
    }
    const Summary theirs = summarise(weight.tensor);
    const Summary ours = summarise(own->tensor);
    // Far more than two draws of one distribution differ by, in units of its deviation.
    const double room = 0.25 + 8 / std::sqrt(static_cast<double>(weight.tensor.size()));
    if (ours.not_finite <= theirs.not_finite &&
        std::abs(ours.mean - theirs.mean) <= room * theirs.deviation &&
        std::abs(std::log(ours.deviation / theirs.deviation)) <= room) {
      continue;
    }
    if (identical(own->tensor, weight.tensor)) continue;
    TrialRunner::fail(
        trial, {"starts `" + weight.name + "` from other values than base's constructor does",
                {fmt::format(
                    "mean and deviation: {:.3g} and {:.3g}, and should be about {:.3g} and {:.3g}",
                    ours.mean, ours.deviation, theirs.mean, theirs.deviation)}});
  }
}

/// On modules that have met no other call, and that meet none afterwards.
bool attempt_after(TrialRunner& trials, Trial last, std::vector<Trial> earlier) {
  last.earlier = std::move(earlier);
  trials.sides.head.restart();
  trials.sides.reference.restart();
  const bool agreed = trials.attempt(last).has_value();
  trials.sides.head.restart();
  trials.sides.reference.restart();
  return agreed;
}

}  // namespace

std::string module_state(TrialRunner& trials) {
  Verifier& verifier = trials.verifier;
  std::vector<std::string> done;
  Trial run = trials.trial();
  for (int call = 1; call < kCallsInARun; ++call) run.earlier.push_back(trials.trial());
  if (!verifier.judge.traits.writes.empty()) {
    Trial steps = run;
    steps.carries_arguments = true;
    if (trials.attempt(steps))
      done.push_back(fmt::format("{} steps, each on what the last one wrote", kCallsInARun));
  }
  if (!verifier.project.offers().has_state) {
    return done.empty() ? "the kernel is a function that writes no argument" : done.front();
  }

  Trial own = trials.trial();
  own.as_constructed = true;
  const Inputs constructed = verifier.maker.make(own);
  const Setup& setup = *constructed.setup;
  if (trials.sides.base != nullptr) compare_drawn_weights(trials, own, constructed);
  if (std::ranges::any_of(setup.weights, &Weight::as_constructed) && trials.attempt(own)) {
    done.emplace_back("the constructor's own weights");
  }

  if (attempt_after(trials, run, run.earlier))
    done.push_back(fmt::format("a run of {} calls", kCallsInARun));
  // A long call and then short ones, as prefill and decode are.
  for (const auto& [name, size] : trials.working_sizes()) {
    if (setup.written.empty() || name == kBatch || trials.out_of_effort()) continue;
    const Sizes one = verifier.space.with(trials.working_sizes(), name, 1);
    if (attempt_after(trials, trials.trial_at(one), {trials.trial(), trials.trial_at(one)})) {
      done.push_back("a long and two short calls in `" + name + "`");
    }
  }

  // A module that is only ever in eval() may prepare its weights once, and need not know train().
  if (setup.training) {
    Trial updated = trials.trial();
    updated.updates_weights = true;
    if (std::ranges::any_of(setup.weights, &Weight::trained) &&
        attempt_after(trials, updated, {trials.trial()})) {
      done.emplace_back("weights changed in place");
    }
    Trial evaluated = trials.trial();
    evaluated.training = false;
    Trial trained = trials.trial();
    trained.training = true;
    if (attempt_after(trials, evaluated, {trials.trial()}) &&
        attempt_after(trials, trained, {evaluated})) {
      done.emplace_back("eval() and back to train()");
    }
  }
  return fmt::format("{}", fmt::join(done, "; "));
}

}  // namespace kg::harness::checks
