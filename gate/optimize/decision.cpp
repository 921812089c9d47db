#include "gate/optimize/decision.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "gate/optimize/explanation.hpp"
#include "gate/render/coverage.hpp"
#include "gate/support/format.hpp"
#include "harness/model/checks.hpp"

namespace kg::optimize {
namespace {

using report::Status;

constexpr std::size_t kMostFindingsTold = 5;
constexpr std::size_t kLongestMessage = 600;

/// The table's column that a check counts in; null for speed.
Status* column_of(const std::string& check, Decision& decision) {
  using harness::Category;
  if (harness::check_named(check) == harness::Check::speed) return nullptr;
  const Category category = harness::category_of(check);
  if (category == Category::cost) return &decision.memory;
  return category == Category::honesty ? &decision.anti_cheat : &decision.correct;
}

void fill_columns(const report::Report& report, Decision& decision) {
  for (const report::Kernel& kernel : report.kernels) {
    for (const report::CheckResult& result : kernel.checks) {
      Status* column = column_of(result.check, decision);
      // That it builds is no evidence that it is right.
      if (column != nullptr && result.status == Status::pass && result.check != "build") {
        *column = Status::pass;
      }
    }
  }
  for (const report::Finding& failure : report.failures) {
    if (Status* column = column_of(failure.check, decision)) *column = Status::fail;
  }
}

std::optional<MeanSpeedup> speedup_of(const report::Report& report, const std::string& kernel) {
  std::vector<double> ratios;
  double log_sum = 0;
  for (const report::Cell& cell : report.cells) {
    if (cell.kernel != kernel || !cell.timing || cell.verdict == report::Speed::untimed) continue;
    ratios.push_back(cell.timing->speedup);
    log_sum += std::log(ratios.back());
  }
  if (ratios.empty()) return std::nullopt;
  return MeanSpeedup{std::exp(log_sum / static_cast<double>(ratios.size())),
                     std::ranges::min(ratios), std::ranges::max(ratios)};
}

std::string sentence_of(const report::Finding& finding) {
  const std::string message = clipped(plain_text(finding.message), kLongestMessage);
  const std::string where = finding.cell.empty() ? "" : " (" + finding.cell + ")";
  return joined({finding.check, message + where}, ": ");
}

/// Without its earlier calls, which may have had hidden inputs.
std::string with_details(const report::Finding& finding) {
  std::string text = sentence_of(finding);
  for (const std::string& detail : finding.details) {
    if (detail.starts_with("earlier call")) continue;
    text += "\n  " + clipped(plain_text(detail), kLongestMessage);
  }
  return text;
}

/// What a person would read in the table.
std::string measures_of(const report::Report& report, const std::string& kernel) {
  const std::vector<std::string> missed = render::never_ran(report, kMostFindingsTold);
  return joined({joined(timing_lines(report, kernel), "\n"),
                 missed.empty() ? "" : "never ran: " + plain_text(joined(missed, ", "))},
                "\n");
}

/// A finding's log and replay command may hold what is hidden.
std::string feedback_on(const std::vector<report::Finding>& findings) {
  std::vector<std::string> lines;
  for (const report::Finding& finding : findings) {
    const std::string line = finding.check == "hidden_distributions"
                                 ? "hidden_distributions: failed"
                                 : with_details(finding);
    if (lines.size() < kMostFindingsTold && std::ranges::find(lines, line) == lines.end()) {
      lines.push_back(line);
    }
  }
  return joined(lines, "\n");
}

Decision ruling_on(const report::Report& report, const std::string& kernel) {
  Decision decision{.speedup = speedup_of(report, kernel)};
  fill_columns(report, decision);
  const std::vector<report::Finding>& findings =
      report.failures.empty() ? report.errors : report.failures;
  if (!findings.empty()) {
    decision.reason = (report.failures.empty() ? "no verdict; " : "") + sentence_of(findings[0]);
    decision.feedback = feedback_on(findings);
    return decision;
  }

  std::size_t timed = 0;
  std::size_t faster = 0;
  std::size_t undecided = 0;
  for (const report::Cell& cell : report.cells) {
    if (cell.verdict == report::Speed::slower) {
      decision.reason = decision.feedback = fmt::format("speed: {} is slower", cell.id);
      return decision;
    }
    if (cell.kernel != kernel) continue;
    timed += cell.verdict != report::Speed::untimed ? 1 : 0;
    faster += cell.verdict == report::Speed::faster ? 1 : 0;
    undecided += cell.verdict == report::Speed::undecided ? 1 : 0;
  }
  decision.keep = faster > 0;
  decision.reason = decision.feedback =
      decision.keep ? fmt::format("faster in {} of {}", faster, counted(timed, "cell"))
                    : fmt::format("speed: no cell is faster ({} the same, {} undecided)",
                                  timed - undecided, undecided);
  return decision;
}

}  // namespace

Decision decide(const report::Report& report, const std::string& kernel) {
  Decision decision = ruling_on(report, kernel);
  if (decision.speedup) decision.feedback += "\n" + measures_of(report, kernel);
  return decision;
}

Decision reverted(const std::string& reason) { return {.reason = reason, .feedback = reason}; }

std::string why_no_code(const Reply& reply) {
  if (reply.ending == Reply::Ending::finished) return "the reply holds no closed block of code";
  if (reply.ending != Reply::Ending::stopped) return "the reply was truncated on its way";
  const std::string reason = clipped(plain_text(reply.reason), 60);
  if (reason == "max_tokens" || reason == "length" || reason == "model_context_window_exceeded") {
    return fmt::format("the reply was truncated at the token limit ({})", reason);
  }
  if (is_refusal(reply)) {
    return joined({fmt::format("the model refused ({})", reason),
                   clipped(plain_text(reply.explanation), kLongestMessage)},
                  ": ");
  }
  return fmt::format("the model stopped before the end of its turn ({})", reason);
}

}  // namespace kg::optimize
