#include <fmt/format.h>

#include "harness/verify/checks/checks.hpp"
#include "harness/verify/checks/edge_trials.hpp"

namespace kg::harness::checks {
namespace {

std::vector<Trial> sanitizer_trials(TrialRunner& trials) {
  std::vector<Trial> all = every_length(trials);
  std::ranges::move(awkward_sizes(trials), std::back_inserter(all));
  std::ranges::move(with_common_bytes(trials, all), std::back_inserter(all));
  std::ranges::move(other_layouts(trials, movable_inputs(trials)), std::back_inserter(all));
  // These come first, in case the check is cut short.
  all.insert(all.begin(), trials.trial());
  for (const Sizes& sizes : trials.timed_sizes) all.insert(all.begin() + 1, trials.trial_at(sizes));
  return all;
}

/// Asks base, which is built only once head has been reported.
class BasesReports {
 public:
  BasesReports(TrialRunner& trials, const std::vector<Trial>& all) : trials_(trials), all_(all) {}

  /// Why a report of this kind on these inputs is not held against head, if it is not.
  std::optional<std::string> excuse(const std::string& kind, const Inputs& inputs) {
    if (trials_.sides.base == nullptr) return "there is no base to compare with";
    if (auto obstacle = trials_.sides.sanitized->obstacle(Side::base)) return obstacle;
    if (kinds_.contains(kind)) return kShared;
    const bool takes_them = call(inputs);
    // Head may meet an old fault at other sizes than base does.
    while (!kinds_.contains(kind) && next_ < all_.size() && !trials_.out_of_effort()) {
      if (const std::optional<Inputs> others = trials_.inputs_for(all_[next_++])) call(*others);
    }
    if (kinds_.contains(kind)) return kShared;
    if (!takes_them) return "base does not run on those inputs";
    return std::nullopt;
  }

 private:
  static constexpr const char* kShared = "base has one too";

  bool call(const Inputs& inputs) {
    const Sanitized::Run run = trials_.sides.sanitized->call(Side::base, inputs);
    for (const Sanitized::Report& report : run.reports) kinds_.insert(report.kind);
    return !run.trouble;
  }

  TrialRunner& trials_;
  const std::vector<Trial>& all_;
  std::size_t next_ = 0;
  std::set<std::string> kinds_;
};

}  // namespace

std::string sanitizers(TrialRunner& trials) {
  if (!trials.verifier.settings.sanitize) return "the config says `sanitize: false`";
  Sanitized& sanitized = *trials.sides.sanitized;
  if (const auto obstacle = sanitized.obstacle(Side::head)) return "not run, since " + *obstacle;
  const std::vector<Trial> all = sanitizer_trials(trials);
  BasesReports bases(trials, all);
  std::set<std::string> noted;
  for (const Trial& trial : all) {
    if (trials.out_of_effort()) break;
    const std::optional<Inputs> inputs = trials.inputs_for(trial);
    if (!inputs) continue;
    Sanitized::Run run = sanitized.call(Side::head, *inputs);
    for (const Sanitized::Report& report : run.reports) {
      const std::optional<std::string> excuse = bases.excuse(report.kind, *inputs);
      if (!excuse) {
        TrialRunner::fail(trial,
                          {.message = "is reported by a sanitizer, and base is not: " + report.kind,
                           .log_tail = report.text});
      }
      run.trouble = "is reported, but " + *excuse;
      if (!noted.insert(report.kind).second) continue;
      trials.record.notes.push_back(fmt::format(
          "a sanitizer reports head, which does not fail since {}: {}", *excuse, report.kind));
    }
    trials.count(trial, run.trouble ? Ruling{.message = "head " + *run.trouble}
                                    : Ruling{Ruling::Kind::agrees});
  }
  return "built again with AddressSanitizer and UndefinedBehaviorSanitizer";
}

}  // namespace kg::harness::checks
