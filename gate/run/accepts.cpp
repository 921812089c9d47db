#include "gate/run/accepts.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/config/config.hpp"
#include "gate/report/queries.hpp"
#include "gate/run/blame.hpp"
#include "gate/support/errors.hpp"

namespace kg::run {
namespace {

void require_among(const std::string& given, const std::vector<std::string>& names,
                   const char* what) {
  if (given == "*" || std::ranges::count(names, given) > 0) return;
  throw UsageError(fmt::format("--accept: there is no {} \"{}\"{}", what, given,
                               config::suggestion(given, names)));
}

}  // namespace

Accepts::Accepts(const std::vector<std::string>& patterns) {
  for (const std::string& pattern : patterns) {
    const std::size_t colon = pattern.rfind(':');
    if (colon == pattern.npos || colon == 0) {
      throw UsageError(fmt::format(
          "--accept takes KERNEL:CHECK, such as 'attention:speed' or '*:*', and not \"{}\"",
          pattern));
    }
    patterns_.emplace_back(pattern.substr(0, colon), pattern.substr(colon + 1));
    require_among(patterns_.back().second,
                  {harness::kCheckNames.begin(), harness::kCheckNames.end()}, "check");
  }
}

void Accepts::require_known(const std::vector<std::string>& kernels) const {
  for (const auto& [kernel, check] : patterns_) require_among(kernel, kernels, "kernel");
}

bool Accepts::covers(const std::string& kernel, const std::string& check) const {
  return std::ranges::any_of(patterns_, [&](const auto& pattern) {
    return (pattern.first == "*" || pattern.first == kernel) &&
           (pattern.second == "*" || pattern.second == check);
  });
}

Standing Accepts::standing_of(const std::string& kernel, const report::Report& report) const {
  Standing standing;
  for (const report::Finding& failure : report.failures) {
    if (failure.kernel != kernel) continue;
    if (harness::category_of(failure.check) == harness::Category::cost) continue;
    const auto check = harness::check_named(failure.check);
    if (!covers(kernel, failure.check)) {
      standing.is_wrong = true;
    } else if (check == harness::Check::smoke || check == harness::Check::fresh_inputs) {
      standing.differs_on_purpose = true;
    }
  }
  return standing;
}

void Accepts::apply_to(report::Report& report) const {
  for (std::vector<report::Finding>* findings : {&report.failures, &report.errors}) {
    std::erase_if(*findings, [&](const report::Finding& finding) {
      const bool acceptable = findings == &report.failures || report::can_accept_error(finding) ||
                              finding.side == kBothSides;
      const bool covered = acceptable && covers(finding.kernel, finding.check);
      if (covered) report.accepted.push_back(finding);
      return covered;
    });
  }
}

}  // namespace kg::run
