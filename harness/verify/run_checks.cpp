#include "harness/verify/run_checks.hpp"

#include <fmt/format.h>

#include "harness/verify/checks/checks.hpp"

namespace kg::harness {
namespace {

constexpr unsigned kNothing = 0;
constexpr unsigned kReference = 1;
/// Or other layouts, weights or settings: each would be compiled anew.
constexpr unsigned kOtherShapes = 2;
constexpr unsigned kLibrary = 4;

struct Row {
  Check check;
  std::string (*run)(TrialRunner&);
  unsigned needs;
};

#define KERNELGATE_ROW(name, category, needs) Row{Check::name, checks::name, (needs)},
#define KERNELGATE_NO_ROW(...)
constexpr std::array kRows{KERNELGATE_CHECKS(KERNELGATE_ROW, KERNELGATE_NO_ROW)};
#undef KERNELGATE_ROW
#undef KERNELGATE_NO_ROW

CheckOutcome run_row(const Row& row, TrialRunner& trials) {
  CheckOutcome outcome{.check = row.check};
  try {
    outcome.summary = row.run(trials);
  } catch (const FailedTrial& failed) {
    trials.verifier.failed_trials[row.check] = failed.trial;
    outcome.failure = static_cast<const Failure&>(failed);
  } catch (Failure& failure) {
    outcome.failure = std::move(failure);
  } catch (const Fault& fault) {
    if (fault.side == Side::base || !fault.is_the_kernels()) throw;
    outcome.failure = failure_from(fault);
  }
  const TrialRunner::Tally& tally = trials.tally();
  outcome.passed = tally.agreed;
  outcome.skipped = tally.inconclusive;
  if (tally.agreed == 0 && tally.inconclusive > 0) {
    outcome.summary = "no trial proved anything: " + tally.reason;
  } else if (tally.cut_short) {
    outcome.summary += "; cut short, since calls are slow";
  }
  return outcome;
}

}  // namespace

Verification run_checks(Verifier& verifier, const Sides& sides, const CheckPlan& plan) {
  const bool has_reference = sides.base != nullptr || verifier.settings.reference;
  Verification result;
  Record record;
  std::string stopped;
  bool failed = false;
  for (const Row& row : kRows) {
    if (row.check > verifier.settings.last_check) break;
    if ((row.needs & kOtherShapes) != 0 && sides.compiled) continue;
    if ((row.needs & kLibrary) != 0 && sides.sanitized == nullptr) continue;
    if (!stopped.empty() || ((row.needs & kReference) != 0 && !has_reference)) {
      result.outcomes.push_back(
          {row.check, stopped.empty() ? "there is no base to compare with" : stopped});
      continue;
    }
    plan.on_start(row.check);
    TrialRunner trials(verifier, sides, plan.timed_sizes, row.check, record);
    CheckOutcome& outcome = result.outcomes.emplace_back(run_row(row, trials));
    if (row.check == Check::smoke && !has_reference && outcome.passed > 0)
      outcome.summary = "it runs";
    if (!outcome.failure) continue;
    failed = true;
    if (row.check == Check::smoke || outcome.failure->hung || !plan.accepted.contains(row.check)) {
      stopped = "not run, since " + std::string(name_of(row.check)) + " failed";
    }
  }
  result.notes = std::move(record.notes);
  result.reference_error = record.reference_error;
  for (const Sizes& sizes : plan.timed_sizes) {
    result.agreed.push_back(record.agreed[sizes]);
    if (result.agreed.back() > 0 || !has_reference || failed || result.unproven) continue;
    result.unproven = fmt::format("head could not be checked at {}, since {}", describe(sizes),
                                  record.unshown[sizes]);
  }
  return result;
}

}  // namespace kg::harness
