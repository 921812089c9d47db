#include "harness/verify/trial_runner.hpp"

#include <fmt/format.h>

namespace kg::harness {
namespace {

constexpr double kSecondsPerCheck = 20;
constexpr double kSecondsToShrink = 3;

}  // namespace

TrialRunner::TrialRunner(KernelCase& subject, Runtime runtime, std::vector<Sizes> timed_sizes,
                         Check check)
    : subject(subject),
      runtime(runtime),
      timed_sizes(std::move(timed_sizes)),
      random(derive(derive(subject.seed, name_of(check)),
                    is_compiled(runtime) ? describe(home()) : "")) {}

const Sizes& TrialRunner::home() const {
  return is_compiled(runtime) ? timed_sizes.front() : subject.working_sizes;
}

Trial TrialRunner::trial() { return trial_at(home()); }

Trial TrialRunner::trial_at(Sizes sizes) {
  return {.sizes = std::move(sizes), .seed = random.next()};
}

TrialRunner::Verdict TrialRunner::play(const Trial& trial, Refusal refusal) {
  Played played;
  try {
    played.inputs = subject.maker.make(trial);
    played.expected = subject.expected(played.inputs, runtime);
  } catch (const Unsuitable& reason) {
    if (reference_must_run) throw;
    return {.skip_reason = reason.what()};
  } catch (const Fault& fault) {
    if (reference_must_run || !fault.is_the_kernels()) throw;
    return {.skip_reason = std::string("the reference ") + fault.what()};
  }
  constexpr const char* kShared = "base differs from the reference in the same way";
  try {
    played.actual = head().call(played.inputs, runtime, {.poison = trial.poison});
  } catch (const Fault& fault) {
    if (!fault.is_the_kernels()) throw;
    if (refusal == Refusal::skips && fault.kind == Fault::Kind::raised) {
      return {.skip_reason = std::string("head ") + fault.what()};
    }
    if (base_shares_the_fault(played.inputs, nullptr)) return {.skip_reason = kShared};
    return {.failure = failure_from(fault)};
  }
  Ruling ruling = subject.judge.rule(played.inputs, played.expected, played.actual);
  if (ruling.kind == Ruling::Kind::agrees) return {.played = std::move(played)};
  if (!ruling.is_wrong()) return {.skip_reason = "the reference's own result is unreliable there"};
  if (base_shares_the_fault(played.inputs, &played.actual)) return {.skip_reason = kShared};
  return {.played = std::move(played),
          .failure = Failure{std::move(ruling.message), std::move(ruling.details)}};
}

/// A weakness that base has too, against an independent reference, is not this change's doing.
bool TrialRunner::base_shares_the_fault(const Inputs& inputs, const Outcome* heads) {
  Runner& base = subject.workers.side(Side::base);
  const bool alone = base.site().tree == head().site().tree;
  if (!subject.workers.settings().reference || reference_must_run || alone) return false;
  bool shared = false;
  try {
    const Outcome bases = base.call(inputs, runtime);
    shared = heads != nullptr && subject.judge.close(inputs, bases, *heads);
  } catch (const Fault& fault) {
    if (!fault.is_the_kernels()) throw;
    shared = heads == nullptr;
  }
  if (shared) notes.emplace_back("on some inputs both sides differ from the reference alike");
  return shared;
}

std::optional<TrialRunner::Played> TrialRunner::attempt(const Trial& trial, Refusal refusal) {
  Verdict verdict = play(trial, refusal);
  if (verdict.failure) {
    verdict.played.reset();
    Trial smallest = trial;
    if (shrinks && !is_compiled(runtime) && !verdict.failure->hung) {
      shrink(smallest, *verdict.failure);
    }
    if (trial.sizes != smallest.sizes) {
      verdict.failure->details.push_back("first seen at: " + describe(trial.sizes));
    }
    fail(smallest, std::move(*verdict.failure));
  }
  ++(verdict.played ? passed : skipped);
  if (!verdict.played) skip_reason = verdict.skip_reason;
  return std::move(verdict.played);
}

void TrialRunner::shrink(Trial& trial, Failure& failure) {
  const bool must_run = std::exchange(reference_must_run, false);
  const Stopwatch clock;
  const auto fails_too = [&](const std::string& name, std::int64_t wanted) {
    Trial smaller = trial;
    smaller.sizes = subject.space.with(trial.sizes, name, std::max<std::int64_t>(wanted, 1));
    if (smaller.sizes.at(name) >= trial.sizes.at(name) || clock.seconds() > kSecondsToShrink) {
      return false;
    }
    Verdict verdict = play(smaller, Refusal::fails);
    // Another message would be another fault.
    if (!verdict.failure || verdict.failure->message != failure.message) return false;
    trial = std::move(smaller);
    failure = std::move(*verdict.failure);
    return true;
  };
  for (const auto& [name, size] : Sizes(trial.sizes)) {
    if (fails_too(name, 1)) continue;
    while (fails_too(name, (trial.sizes.at(name) + 1) / 2)) {
    }
  }
  reference_must_run = must_run;
}

void TrialRunner::attempt_all(const std::vector<Trial>& trials, std::size_t at_least) {
  for (std::size_t index = 0; index < trials.size(); ++index) {
    if (index >= at_least && out_of_time()) return;
    attempt(trials[index]);
  }
}

bool TrialRunner::out_of_time() {
  cut_short = clock_.seconds() > kSecondsPerCheck;
  return cut_short;
}

void TrialRunner::fail(const Trial& trial, Failure failure) {
  failure.details.insert(
      failure.details.begin(),
      {"smallest failing sizes: " + describe(trial.sizes), "values: " + describe_values(trial)});
  throw std::move(failure);
}

Outcome TrialRunner::call_head(const Trial& trial, const Inputs& inputs) {
  try {
    return head().call(inputs, runtime, {.poison = trial.poison});
  } catch (const Fault& fault) {
    if (!fault.is_the_kernels()) throw;
    fail(trial, failure_from(fault));
  }
}

}  // namespace kg::harness
