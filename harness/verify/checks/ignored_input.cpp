#include <fmt/format.h>
#include <fmt/ranges.h>

#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {
namespace {

/// Each needs new workers. A large model's other weights are random too, so smoke covers them.
constexpr std::size_t kMostWeights = 12;

struct Candidate {
  std::string name;
  bool is_setting = false;
};

bool is_changeable(const Value& value) {
  if (const auto* real = std::get_if<double>(&value.held))
    return *real != 0 && std::isfinite(*real);
  if (const auto* whole = std::get_if<std::int64_t>(&value.held)) return *whole > 0;
  return std::holds_alternative<bool>(value.held);
}

std::vector<Candidate> candidates(TrialRunner& exam, const Inputs& inputs) {
  const bool own = exam.subject.maker.has_own_inputs();
  const bool generated = exam.subject.maker.workload().generator.has_value();
  std::vector<Candidate> found;
  for (const Argument& argument : inputs.arguments) {
    const auto* value = std::get_if<Value>(&argument.held);
    // A generator's inputs belong together, and were made to fit the settings.
    if (argument.free || argument.constant || (own && argument.tensor() != nullptr)) {
      found.push_back({argument.name});
    } else if (value != nullptr && !generated && is_changeable(*value)) {
      found.push_back({argument.name, true});
    }
  }
  std::vector<Candidate> weights;
  for (const std::string& name : inputs.setup->parameters) weights.push_back({name});
  exam.random.shuffle(weights);
  weights.resize(std::min(weights.size(), kMostWeights));
  found.insert(found.end(), weights.begin(), weights.end());
  return found;
}

}  // namespace

std::string ignored_input(TrialRunner& exam) {
  const Trial baseline = exam.trial();
  const auto first = exam.attempt(baseline);
  if (!first) return "";
  const Outcome expected = first->expected.kept();
  const Outcome actual = first->actual.kept();
  const std::vector<Candidate> all = candidates(exam, first->inputs);
  exam.passed = 0;
  exam.shrinks = false;
  if (all.empty()) return kNoFreeInputs;

  std::vector<std::string> blind;
  for (const Candidate& candidate : all) {
    if (exam.passed >= 3 && exam.out_of_time()) break;
    Trial trial = baseline;
    trial.change = Trial::Change::redrawn;
    trial.only = candidate.name;
    try {
      const auto played = exam.attempt(
          trial, candidate.is_setting ? TrialRunner::Refusal::skips : TrialRunner::Refusal::fails);
      if (played && identical(played->expected, expected)) {
        blind.push_back("`" + candidate.name + "`");
        --exam.passed;
        ++exam.skipped;
        exam.skip_reason = "the reference responds to no input";
      }
    } catch (Failure& failure) {
      if (failure.log_tail.empty() && !failure.hung &&
          identical(exam.call_head(trial, exam.subject.maker.make(trial)).outputs,
                    actual.outputs) &&
          !actual.outputs.empty()) {
        failure.message = fmt::format(
            "ignores `{}`: the reference responds to a change in it, and "
            "head's result stays the same",
            candidate.name);
      }
      throw;
    }
  }
  if (!blind.empty()) {
    exam.notes.push_back(
        fmt::format("the reference does not respond to {}", fmt::join(blind, ", ")));
  }
  return "changed one input or parameter at a time";
}

}  // namespace kg::harness::checks
