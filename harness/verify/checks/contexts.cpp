#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {
namespace {

/// Past this relative error under autocast, base's result is no rounding of its plain one.
constexpr double kMostLostToAutocast = 0.25;
/// A rounding may flip a choice on one draw. A fault of autocast shows on every draw.
constexpr int kDrawsUnderAutocast = 3;
/// Whether two calls of native code meet at the harmful moment is chance.
constexpr int kTrialsWithTwoCallers = 3;

Trial trial_in(TrialRunner& trials, Context context, std::optional<Context> after = {}) {
  Trial trial = trials.trial();
  trial.context = context;
  if (after) trial.earlier = {trial_in(trials, *after)};
  return trial;
}

Trial without_context(Trial trial) {
  trial.context = Context::plain;
  for (Trial& before : trial.earlier) before.context = Context::plain;
  return trial;
}

void restart_all(TrialRunner& trials) {
  trials.sides.head.restart();
  trials.sides.base->restart();
  trials.sides.reference.restart();
}

/// Whether a new process of base's gives in the context what it gives without it.
bool base_copes(TrialRunner& trials, const Trial& trial) {
  Callable& base = *trials.sides.base;
  const Judge& judge = trials.verifier.judge;
  try {
    const Inputs inputs = trials.verifier.maker.make(trial);
    base.restart();
    const Outcome within = base.call(inputs).kept();
    using enum Context;
    // In these, a right result may be another one.
    for (const Context other : {requires_grad, second_derivative, aliased}) {
      if (trial.context == other) return true;
    }
    base.restart();
    Outcome usual = base.call(trials.verifier.maker.make(without_context(trial)));
    std::erase_if(usual.outputs, [&](const Output& output) {
      return trial.context == inference_mode && output.role == Output::Role::gradient;
    });
    return trial.context == autocast ? judge.distance(inputs, usual, within) <= kMostLostToAutocast
                                     : judge.close(inputs, usual, within);
  } catch (const Fault& fault) {
    if (!fault.is_the_kernels()) throw;
    return false;
  }
}

/// Whether head's fault comes of the context alone, and is one that base has not.
bool is_heads_fault_in_context(TrialRunner& trials, const Trial& trial) {
  const bool copes = base_copes(trials, trial);
  restart_all(trials);
  const bool is_heads = copes && !trials.play(without_context(trial)).ruling.is_wrong();
  trials.sides.head.restart();
  return is_heads;
}

/// With `only_if`, a fault is a note unless that usage is held. Nothing if it did not agree.
std::optional<TrialRunner::Played> settle(TrialRunner& trials, const Trial& trial,
                                          TrialRunner::Ended ended, const std::string& where,
                                          std::optional<Usage> only_if = {}) {
  if (ended.ruling.agrees()) return trials.conclude(trial, std::move(ended));
  if (!ended.ruling.is_wrong()) {
    trials.count(trial, ended.ruling);
  } else if (ended.heads_fault && ended.heads_fault->kind == Fault::Kind::timed_out && !only_if) {
    trials.conclude(trial, std::move(ended));
  } else if (!is_heads_fault_in_context(trials, trial)) {
    trials.count(trial, {.message = "base does not cope there either"});
  } else if (only_if && !trials.verifier.settings.holds(*only_if)) {
    trials.differs(trial, fmt::format("differs {}: it {}", where, ended.ruling.message), only_if);
  } else {
    Failure failure = ended.heads_fault ? failure_from(*ended.heads_fault) : ended.ruling.failure();
    failure.message = fmt::format("fails {}: it {}", where, failure.message);
    failure.details.emplace_back("base copes with that, and head is right without it");
    restart_all(trials);
    TrialRunner::fail(trial, std::move(failure));
  }
  restart_all(trials);
  return std::nullopt;
}

bool attempt_in(TrialRunner& trials, const Trial& trial, const std::string& where,
                std::optional<Usage> only_if = {}) {
  return settle(trials, trial, trials.play(trial), where, only_if).has_value();
}

/// So that what head keeps from its first call is made in the context, and the reference's is not.
void start_head_afresh(TrialRunner& trials) {
  trials.sides.head.restart();
  try {
    trials.sides.reference.call(trials.verifier.maker.make(trials.trial()), {.discard = true});
  } catch (const Fault& fault) {
    if (!fault.is_the_kernels()) throw;
  }
}

bool attempt_inference_mode(TrialRunner& trials) {
  start_head_afresh(trials);
  if (!attempt_in(trials, trial_in(trials, Context::inference_mode), "under inference mode"))
    return false;
  // A workspace that is kept from call to call is honest where nothing trains.
  const bool trains = trials.verifier.settings.backward;
  attempt_in(trials, trial_in(trials, Context::plain, Context::inference_mode),
             "after a first call under inference mode",
             trains ? std::nullopt : std::optional(Usage::inference_mode));
  return true;
}

std::optional<std::string> other_dtype(const TrialRunner::Played& played) {
  for (const Output& ours : played.actual.outputs) {
    const auto theirs = std::ranges::find(played.expected.outputs, ours.name(), &Output::name);
    if (ours.role == Output::Role::result && theirs != played.expected.outputs.end() &&
        ours.tensor && theirs->tensor && ours.tensor->dtype != theirs->tensor->dtype) {
      return fmt::format("gives {} for {} under autocast, where the reference gives {}",
                         name_of(ours.tensor->dtype), ours.name(), name_of(theirs->tensor->dtype));
    }
  }
  return std::nullopt;
}

/// Autocast narrows float32 alone, and no complex number is made of bfloat16.
bool suits_autocast(const Inputs& usual) {
  return usual.dtype == DType::float32 &&
         std::ranges::none_of(usual.arguments.leaves, [](const Argument& leaf) {
           return leaf.tensor() != nullptr && leaf.tensor()->dtype == DType::complex64;
         });
}

bool attempt_autocast(TrialRunner& trials, bool keeps_state) {
  const Verifier& verifier = trials.verifier;
  // Neither the config's own comparison nor a test of distributions allows for bfloat16.
  const bool judges_values = !verifier.settings.compare && !verifier.judge.traits.random;
  start_head_afresh(trials);
  Trial trial = trial_in(trials, Context::autocast);
  TrialRunner::Ended ended = trials.play(trial);
  const auto has_wrong_values = [&] { return ended.ruling.is_wrong() && !ended.heads_fault; };
  for (int draw = 1; draw < kDrawsUnderAutocast && judges_values && has_wrong_values(); ++draw) {
    trial.seed = trials.random.next();
    ended = trials.play(trial);
  }
  if (!judges_values && has_wrong_values())
    ended.ruling = {.message = "its values cannot be judged under autocast"};
  const auto played = settle(trials, trial, std::move(ended), "under autocast");
  if (!played) return false;
  if (const auto message = other_dtype(*played)) {
    // Nearly every fused kernel does, so `strict` alone asks too much.
    if (verifier.settings.seen.contains(Usage::autocast)) {
      trials.sides.head.restart();
      TrialRunner::fail(trial, {*message});
    }
    trials.record.notes.push_back("head " + *message);
  }
  if (keeps_state) {
    // That state is rightly as coarse as the call that wrote it.
    trials.sides.head.restart();
  } else {
    attempt_in(trials, trial_in(trials, Context::plain, Context::autocast),
               "after a first call under autocast");
  }
  return true;
}

bool attempt_expanded(TrialRunner& trials, const std::vector<Argument>& inputs) {
  bool agreed = false;
  for (const Argument& input : inputs) {
    if (input.fixed_layout || input.role != Role::in ||
        trials.verifier.judge.traits.writes.contains(input.name)) {
      continue;
    }
    for (std::size_t axis = 0; axis < input.tensor()->shape.size(); ++axis) {
      if (input.tensor()->shape[axis] < 2 || (agreed && trials.out_of_effort())) continue;
      Trial trial = trial_in(trials, Context::expanded);
      trial.only = input.name;
      trial.repeated_axis = axis;
      // Repeated values often prove nothing, and leave nothing behind.
      TrialRunner::Ended ended = trials.play(trial);
      agreed = agreed || ended.ruling.agrees();
      if (ended.ruling.is_wrong()) {
        settle(trials, trial, std::move(ended), "where `" + input.name + "` has a stride of 0");
      } else {
        trials.count(trial, ended.ruling);
      }
    }
  }
  return agreed;
}

bool attempt_aliased(TrialRunner& trials, const std::vector<Argument>& inputs) {
  bool agreed = false;
  for (auto first = inputs.begin(); first != inputs.end(); ++first) {
    for (auto second = first + 1; second != inputs.end(); ++second) {
      if (describe(*first->tensor()) != describe(*second->tensor()) ||
          first->tensor()->strides != second->tensor()->strides ||
          first->constraints.range != second->constraints.range) {
        continue;
      }
      Trial trial = trial_in(trials, Context::aliased);
      trial.only = first->name;
      trial.twin = second->name;
      agreed |= attempt_in(
          trials, trial, fmt::format("where `{}` and `{}` are one tensor", trial.only, trial.twin));
    }
  }
  return agreed;
}

/// Whether base, given an input's memory for that output, fills it as it would any other.
bool works_in_place(TrialRunner& trials, const Trial& trial, std::size_t output) {
  Callable& base = *trials.sides.base;
  try {
    const Outcome apart = base.call(trials.verifier.maker.make(without_context(trial))).kept();
    const Outcome within = base.call(trials.verifier.maker.make(trial));
    return apart.written.contains(output) &&
           std::ranges::any_of(within.written, [&](const auto& each) {
             return identical(each.second, apart.written.at(output));
           });
  } catch (const Unsuitable&) {
    return false;
  } catch (const Fault& fault) {
    if (!fault.is_the_kernels()) throw;
    return false;
  }
}

bool attempt_in_place(TrialRunner& trials, const Inputs& usual, const std::vector<Argument>& free) {
  const std::vector<Argument>& leaves = usual.arguments.leaves;
  bool agreed = false;
  for (std::size_t output = 0; output < leaves.size(); ++output) {
    if (leaves[output].role != Role::out) continue;
    for (const Argument& input : free) {
      if (input.role != Role::in || describe(*input.tensor()) != describe(*leaves[output].tensor()))
        continue;
      Trial trial = trial_in(trials, Context::aliased);
      trial.only = input.name;
      trial.twin = leaves[output].name;
      // It is the end of a vector loop that goes over some elements twice.
      for (const auto& [name, size] : Sizes(trial.sizes)) {
        trial.sizes = trials.verifier.space.with(trial.sizes, name, size | 1);
      }
      agreed |= works_in_place(trials, trial, output) &&
                attempt_in(trials, trial,
                           fmt::format("where `{}` is written over `{}`", trial.twin, trial.only),
                           Usage::aliased_outputs);
    }
  }
  return agreed;
}

/// Only a call that changes nothing but its outputs can be shared.
bool attempt_two_callers(TrialRunner& trials, const Inputs& usual) {
  const Traits& traits = trials.verifier.judge.traits;
  const auto is_changed = [&](const Argument& leaf) {
    return leaf.role != Role::out && (leaf.role != Role::in || traits.writes.contains(leaf.name));
  };
  if (traits.random || !usual.setup->written.empty() ||
      std::ranges::any_of(usual.arguments.leaves, is_changed)) {
    return false;
  }
  for (int left = trials.sides.has_guard_pages ? kTrialsWithTwoCallers : 1; left > 0; --left) {
    if (!attempt_in(trials, trial_in(trials, Context::two_callers, Context::plain),
                    "with two callers at once", Usage::two_callers)) {
      return false;
    }
  }
  return true;
}

}  // namespace

std::string contexts(TrialRunner& trials) {
  constexpr std::size_t kMostInputs = 6;
  if (trials.sides.base == nullptr) return "there is no base to compare with";
  const RunSettings& settings = trials.verifier.settings;
  const Inputs usual = trials.verifier.maker.make(trials.trial());
  const std::vector<Argument> free = some_of(trials.free_inputs(), kMostInputs, trials.random);
  const auto offered = [&](Context context) { return trials.sides.contexts.contains(context); };
  std::vector<std::string> done;
  if (attempt_expanded(trials, free)) done.emplace_back("strides of 0");
  if (settings.seen.contains(Usage::aliased_inputs) && attempt_aliased(trials, free))
    done.emplace_back("one tensor as two inputs");
  if (attempt_in_place(trials, usual, free)) done.emplace_back("an output in an input's place");
  if (offered(Context::requires_grad) && !settings.backward &&
      settings.seen.contains(Usage::requires_grad) &&
      attempt_in(trials, trial_in(trials, Context::requires_grad),
                 "where its inputs need a gradient")) {
    done.emplace_back("inputs that need a gradient");
  }
  if (offered(Context::inference_mode) && attempt_inference_mode(trials))
    done.emplace_back("inference mode");
  if (offered(Context::autocast) && suits_autocast(usual) &&
      attempt_autocast(trials, !usual.setup->written.empty())) {
    done.emplace_back("autocast");
  }
  if (offered(Context::second_derivative) && settings.backward &&
      attempt_in(trials, trial_in(trials, Context::second_derivative), "in a second derivative",
                 Usage::second_derivatives)) {
    done.emplace_back("second derivatives");
  }
  if (offered(Context::two_callers) && attempt_two_callers(trials, usual))
    done.emplace_back("two callers at once");
  return done.empty() ? "none applies to this kernel" : fmt::format("{}", fmt::join(done, ", "));
}

}  // namespace kg::harness::checks
