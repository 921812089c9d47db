#include "harness/verify/checks/checks.hpp"

namespace kg::harness::checks {
namespace {

void note_traits(TrialRunner& exam) {
  const Traits& traits = exam.subject.judge.traits;
  if (traits.unseedable) {
    exam.notes.emplace_back(
        "the reference is random even when reseeded, so only means and spreads are compared");
  } else if (traits.random) {
    exam.notes.emplace_back("the reference is random, so both sides are reseeded alike");
  }
  if (traits.constant) {
    exam.notes.emplace_back(
        "the reference's result is constant on ordinary inputs, so those prove little");
  }
}

/// Shows both sides' errors, which needs base to run even though it is not the reference.
void measure_against_reference(TrialRunner& exam, const TrialRunner::Played& played) {
  const Judge& judge = exam.subject.judge;
  const Outcome bases = exam.subject.workers.side(Side::base).call(played.inputs, exam.runtime);
  exam.reference_error = {judge.distance(played.inputs, played.expected, bases),
                          judge.distance(played.inputs, played.expected, played.actual)};
}

}  // namespace

std::string smoke(TrialRunner& exam) {
  exam.reference_must_run = true;
  note_traits(exam);
  for (const Sizes& sizes : exam.timed_sizes) {
    const auto played = exam.attempt(exam.trial_at(sizes));
    if (played && exam.subject.workers.settings().reference)
      measure_against_reference(exam, *played);
  }
  return "structure, dtypes, device and values match";
}

}  // namespace kg::harness::checks
