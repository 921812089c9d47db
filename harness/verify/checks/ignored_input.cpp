#include <fmt/format.h>

#include "harness/verify/checks/checks.hpp"
#include "harness/verify/variations.hpp"

namespace kg::harness::checks {
namespace {

/// Each needs new workers. A large model's other weights are random too, so smoke covers them.
constexpr std::size_t kMostWeights = 12;
/// On one draw a change may move the reference too little to tell, as where a mean averages it out.
constexpr int kFurtherDraws = 4;

struct Candidate {
  std::string name;
  Trial::Change change = Trial::Change::redrawn;
  bool is_setting = false;
};

void add_setting(std::vector<Candidate>& found, const std::string& name, const Value& value) {
  if (name.find(kOfferedMark) != name.npos) return;
  for (const Trial::Change change : {Trial::Change::redrawn, Trial::Change::zeroed}) {
    if (changed(value, change) != value) found.push_back({name, change, true});
  }
}

std::vector<Candidate> candidates(TrialRunner& trials, const Inputs& inputs) {
  const InputMaker& maker = trials.verifier.maker;
  std::vector<Candidate> found;
  for (const Argument& argument : inputs.arguments.leaves) {
    const auto* value = std::get_if<Value>(&argument.held);
    // A generator's inputs belong together, and were made to fit the settings.
    if (argument.free || argument.constant || (maker.is_kernelbench() && value == nullptr)) {
      found.push_back({argument.name});
    } else if (value != nullptr && !maker.workload().generator) {
      add_setting(found, argument.name, *value);
    }
  }
  // A constructor's whole numbers are mostly sizes, which the inputs' shapes would have to follow.
  for (const auto& [name, value] :
       maker.workload().init.value_or(std::vector<std::pair<std::string, Value>>{})) {
    if (!std::holds_alternative<std::int64_t>(value.held))
      add_setting(found, init_name(name), value);
  }
  std::vector<Candidate> weights;
  for (const Weight& weight : inputs.setup->weights) {
    if (weight.trained) weights.push_back({weight.name});
  }
  trials.random.shuffle(weights);
  weights.resize(std::min(weights.size(), kMostWeights));
  found.insert(found.end(), weights.begin(), weights.end());
  return found;
}

/// Summing the same terms in another order is no response.
bool is_unmoved(const Judge& judge, const TrialRunner::Played& played, const Outcome& before) {
  return judge.distance(played.inputs, before, played.expected) <= nudge_step(DType::float32);
}

/// A count that takes in everything, as `k` may, hides what would have been picked by it.
void attempt_smaller_settings(TrialRunner& trials, const std::vector<Candidate>& all) {
  for (const Candidate& candidate : all) {
    if (!candidate.is_setting || candidate.change != Trial::Change::zeroed) continue;
    if (trials.out_of_effort()) return;
    Trial trial = trials.trial();
    trial.change = Trial::Change::halved;
    trial.only = candidate.name;
    trials.attempt(trial, TrialRunner::Refusal::skips);
  }
}

}  // namespace

std::string ignored_input(TrialRunner& trials) {
  const Trial baseline = trials.trial();
  TrialRunner::Ended first = trials.play(baseline);
  if (!first.ruling.agrees()) {
    trials.conclude(baseline, std::move(first));
    return "";
  }
  const Outcome expected = first.played->expected.kept();
  const Outcome actual = first.played->actual.kept();
  const std::vector<Candidate> all = candidates(trials, first.played->inputs);
  if (all.empty()) return kNoFreeInputs;

  std::vector<std::string> used;
  std::vector<std::string> unused;
  for (const Candidate& candidate : all) {
    if (used.size() >= 3 && trials.out_of_effort()) break;
    Trial trial = baseline;
    trial.change = candidate.change;
    trial.only = candidate.name;
    const auto refusal =
        candidate.is_setting ? TrialRunner::Refusal::skips : TrialRunner::Refusal::fails;
    TrialRunner::Ended ended = trials.play(trial, refusal);
    const auto& played = ended.played;
    const bool unmoved = played && !actual.outputs.empty() && identical(played->actual, actual);
    if (unmoved && ended.ruling.is_wrong()) {
      TrialRunner::fail(trial, {fmt::format("ignores `{}`: the reference responds to a change in "
                                            "it, and head's result stays the same",
                                            candidate.name),
                                {"earlier call: the same, before that change"}});
    }
    const bool blind =
        ended.ruling.agrees() && is_unmoved(trials.verifier.judge, *played, expected);
    const bool has_moved_at_all = !blind || !identical(played->expected, expected);
    if (blind) ended.ruling = {.message = "the reference responds to no input"};
    if (candidate.change == Trial::Change::redrawn && (blind || ended.ruling.agrees())) {
      (blind ? unused : used).push_back(candidate.name);
    }
    trials.conclude(trial, std::move(ended));
    for (int draw = 0; unmoved && has_moved_at_all && draw < kFurtherDraws; ++draw) {
      trial.seed = trials.random.next();
      trials.attempt(trial, refusal);
    }
  }
  if (!unused.empty()) {
    attempt_smaller_settings(trials, all);
    trials.record.notes.push_back("the reference does not respond to " + listed(unused) +
                                  ", so its calls here are no evidence about that");
  }
  return "changed, one at a time: " + listed(used);
}

}  // namespace kg::harness::checks
