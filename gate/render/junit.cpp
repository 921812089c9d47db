#include "gate/render/junit.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>

#include "gate/render/wording.hpp"
#include "gate/support/format.hpp"

namespace kg::render {
namespace {

using report::Finding;

/// Keeps the file far below GitLab's 30 MB.
constexpr std::size_t kLongestLine = 1000;
constexpr std::size_t kMostOutputLines = 40;

/// From best to worst; a test shows the worst that it was given.
enum class Outcome { pass, skipped, error, failure };

struct Test {
  Outcome outcome = Outcome::pass;
  std::string message;
  std::vector<std::string> lines;
  double seconds = 0;
  /// A failed check's row, left out if its findings all stand with their cells.
  bool awaits_finding = false;
};

struct Suite {
  std::string file;
  /// By their escaped names, which are the ones that must differ.
  std::map<std::string, Test> tests;
};
using Suites = std::map<std::string, Suite>;

std::string xml(std::string_view text) {
  return html_escape(clipped(plain_text(text), kLongestLine));
}

Suite& suite_of(Suites& suites, const std::string& kernel) {
  return suites[kernel.empty() ? "kernelgate" : xml(kernel)];
}

void add_kernel(Suite& suite, const report::Kernel& kernel) {
  suite.file = kernel.file;
  for (const report::CheckResult& result : kernel.checks) {
    suite.tests[xml(result.check)] = {
        .outcome = result.status == report::Status::skipped ? Outcome::skipped : Outcome::pass,
        .message = check_summary(result),
        .awaits_finding = result.status == report::Status::fail};
  }
  if (kernel.presence == report::Presence::untouched) {
    suite.tests["paths"] = {.outcome = Outcome::skipped, .message = presence_note(kernel)};
  }
}

Test test_of(const report::Index& index, const report::Cell& cell) {
  const CellText text = text_of(cell);
  const bool open = !cell.timing || cell.verdict == report::Speed::undecided;
  Test test{.outcome = open ? Outcome::skipped : Outcome::pass,
            .message = joined({change_phrase(cell), undecided_advice(index, cell)}, ". "),
            .lines = cell.notes};
  if (cell.timing) {
    test.seconds = std::isfinite(cell.timing->seconds) ? cell.timing->seconds : 0;
    test.lines.push_back(fmt::format("base {}, head {}, speedup {} {}, P(slower) {}", text.base,
                                     text.head, text.speedup, text.interval, text.p_slower));
  }
  if (cell.memory) test.lines.push_back("peak memory " + text.memory);
  return test;
}

void add_finding(Suite& suite, const Finding& finding, Outcome outcome) {
  const bool about_a_cell = is_about_cost(finding) && suite.tests.contains(xml(finding.cell));
  const std::string& name = about_a_cell ? finding.cell : finding.check;
  Test& test = suite.tests[name.empty() ? "run" : xml(name)];
  const std::string message = (outcome == Outcome::skipped ? "Accepted: " : "") + finding.message;
  if (outcome >= test.outcome) test.message = message;
  test.outcome = std::max(test.outcome, outcome);
  test.awaits_finding = false;

  std::vector<std::string>& lines = test.lines;
  lines.push_back(finding_title(finding) + ": " + message);
  lines.insert(lines.end(), finding.details.begin(), finding.details.end());
  const std::vector<std::string> log = plain_lines(finding.log_tail);
  lines.insert(lines.end(),
               log.end() - static_cast<std::ptrdiff_t>(std::min(log.size(), kMostOutputLines)),
               log.end());
  if (!finding.replay.empty()) lines.push_back("Replay: " + finding.replay);
  if (outcome == Outcome::failure || (outcome == Outcome::error && can_accept_error(finding))) {
    lines.push_back(accept_hint(finding));
  }
}

std::string body_of(const Test& test) {
  std::string text;
  for (const std::string& line : test.lines) text += xml(line) + '\n';
  const std::string message = xml(test.message);
  if (test.outcome == Outcome::pass) {
    return fmt::format("<system-out>{}\n{}</system-out>", message, text);
  }
  const char* bad = test.outcome == Outcome::error ? "error" : "failure";
  // GitLab shows the text and not the attribute.
  return fmt::format(R"(<{0} message="{1}">{2}</{0}>)",
                     test.outcome == Outcome::skipped ? "skipped" : bad, message,
                     test.outcome == Outcome::skipped ? message + '\n' + text : text);
}

std::string counts(const std::vector<Outcome>& outcomes) {
  return fmt::format(R"(tests="{}" failures="{}" errors="{}" skipped="{}")", outcomes.size(),
                     std::ranges::count(outcomes, Outcome::failure),
                     std::ranges::count(outcomes, Outcome::error),
                     std::ranges::count(outcomes, Outcome::skipped));
}

Suites suites_of(const report::Report& report) {
  const report::Index index(report);
  Suites suites;
  for (const report::Kernel& kernel : report.kernels)
    add_kernel(suite_of(suites, kernel.name), kernel);
  for (const report::Cell& cell : report.cells) {
    suite_of(suites, cell.kernel).tests[xml(label_of(cell))] = test_of(index, cell);
  }
  for (const auto& [findings, outcome] : {std::pair{&report.failures, Outcome::failure},
                                          {&report.errors, Outcome::error},
                                          {&report.accepted, Outcome::skipped}}) {
    for (const Finding& finding : *findings) {
      add_finding(suite_of(suites, finding.kernel), finding, outcome);
    }
  }
  return suites;
}

}  // namespace

std::string junit(const report::Report& report) {
  std::string suites;
  std::vector<Outcome> all;
  for (const auto& [kernel, suite] : suites_of(report)) {
    std::string tests;
    std::vector<Outcome> outcomes;
    const std::string file =
        suite.file.empty() ? "" : fmt::format(R"( file="{}")", xml(suite.file));
    for (const auto& [name, test] : suite.tests) {
      if (test.awaits_finding) continue;
      outcomes.push_back(test.outcome);
      tests += fmt::format(
          "    <testcase classname=\"{}\" name=\"{}\"{} time=\"{:.3f}\">{}</testcase>\n", kernel,
          name, file, test.seconds, body_of(test));
    }
    suites += fmt::format("  <testsuite name=\"{}\" {}>\n{}  </testsuite>\n", kernel,
                          counts(outcomes), tests);
    all.insert(all.end(), outcomes.begin(), outcomes.end());
  }
  return fmt::format(
      "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites name=\"kernelgate\" {}>\n{}"
      "</testsuites>\n",
      counts(all), suites);
}

}  // namespace kg::render
