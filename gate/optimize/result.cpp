#include "gate/optimize/result.hpp"

#include <fmt/format.h>

#include "gate/forge/pulls.hpp"
#include "gate/optimize/explanation.hpp"
#include "gate/render/markdown.hpp"
#include "gate/render/markdown_text.hpp"
#include "gate/render/screen.hpp"
#include "gate/render/terminal.hpp"
#include "gate/support/format.hpp"

namespace kg::optimize {
namespace {

using render::Ink;
using render::Span;
using render::Spans;

constexpr std::size_t kReasonWidth = 160;

Span span_of(report::Status status) {
  if (status == report::Status::skipped) return {"-", Ink::dim};
  return status == report::Status::pass ? Span{"pass", Ink::good} : Span{"FAIL", Ink::bad};
}

/// The headings, and a row for each rewrite.
std::vector<Spans> table_of(const Outcome& outcome) {
  std::vector<Spans> rows{render::headings(
      {"rewrite", "decision", "correct", "anti-cheat", "memory", "speedup", "reason"})};
  for (const Decision& decision : outcome.rewrites) {
    rows.push_back({{std::to_string(rows.size())},
                    decision.keep ? Span{"KEEP", Ink::good} : Span{"REVERT", Ink::bad},
                    span_of(decision.correct),
                    span_of(decision.anti_cheat),
                    span_of(decision.memory),
                    {decision.speedup ? ratio(decision.speedup->mean) : "-"},
                    {clipped(decision.reason, kReasonWidth)}});
  }
  return rows;
}

std::string tokens_of(const Outcome& outcome) {
  if (outcome.tokens == Tokens{}) return "Tokens: the server counted none.";
  return fmt::format("Tokens: {} in, {} out.", outcome.tokens.input, outcome.tokens.output);
}

/// Small enough to leave the report its room.
std::string block_of(const std::vector<std::string>& lines) {
  constexpr std::size_t kMostCharacters = forge::kMaxDescriptionBytes / 32;
  return render::markdown_block(plain_lines(clipped(joined(lines, "\n"), kMostCharacters)), "text",
                                kMostCharacters);
}

std::string diff_on_screen(const std::string& diff, bool colour) {
  render::Screen screen(colour);
  for (const std::string& line : plain_lines(diff)) {
    const Ink ink = line.starts_with('+')   ? Ink::good
                    : line.starts_with('-') ? Ink::bad
                                            : Ink::plain;
    screen.line(0, {{line.empty() ? " " : line, ink}});
  }
  return screen.text();
}

}  // namespace

std::string headline_of(const Outcome& outcome) {
  if (!outcome.winner) return "Nothing was kept, so there is no branch.";
  const Winner& winner = *outcome.winner;
  const std::string least = ratio(winner.speedup.least);
  const std::string greatest = ratio(winner.speedup.greatest);
  return fmt::format("Rewrite {} is {} faster than the original, on new samples{}.", winner.rewrite,
                     ratio(winner.speedup.mean),
                     least == greatest ? ""
                                       : fmt::format(" (the geometric mean of cells from {} to {})",
                                                     least, greatest));
}

std::string title_of(const std::string& file, const MeanSpeedup& speedup) {
  return fmt::format("Make {} {} faster", file, ratio(speedup.mean));
}

std::string to_terminal(const Result& result, bool colour) {
  const Outcome& outcome = result.outcome;
  render::Screen screen(colour);
  screen.line(0, {{result.identity.file, Ink::bold},
                  {fmt::format("rewritten by {}; each speedup is over the best version before it",
                               result.identity.model)}});
  screen.table(2, "rllllrl", table_of(outcome));
  screen.gap();
  screen.line(0, {{headline_of(outcome), outcome.winner ? Ink::good : Ink::bold}});
  if (result.branch) screen.line(0, {{"Branch:"}, {result.branch->name, Ink::bold}});
  if (result.pull_request) screen.line(0, {{"Pull request:"}, {*result.pull_request}});
  screen.line(0, {{tokens_of(outcome)}});
  screen.line(0, {{"Log:"}, {result.log.string()}});
  if (!outcome.winner || !result.branch) return screen.text();
  return fmt::format("{}\n{}\n{}", render::terminal(outcome.winner->report, colour),
                     diff_on_screen(result.branch->diff, colour), screen.text());
}

std::string to_markdown(const Result& result, const std::string& audit) {
  const Winner& winner = result.outcome.winner.value();
  std::string text = fmt::format(
      "**{}**\n\n{} wrote this change to {}. Read it before you merge: the checks below judge only "
      "what it computes and how fast.\n\n",
      headline_of(result.outcome), render::markdown_code(result.identity.model),
      render::markdown_code(result.identity.file));

  if (!winner.explanation.empty()) {
    text += "In its words, which nothing has checked:\n\n" + block_of(winner.explanation);
  }
  text += fmt::format(
      "Timed on {}, with:\n\n{}Each speedup in this table is over the best version before it.\n\n",
      render::markdown_text(setting_of(winner.report, result.identity.kernel)),
      block_of(plain_lines(winner.shapes)));

  const std::vector<Spans> rows = table_of(result.outcome);
  for (std::size_t at = 0; at < rows.size(); ++at) {
    std::vector<std::string> cells;
    for (const Span& span : rows[at]) cells.push_back(render::markdown_text(span.text));
    const std::string row = render::markdown_row(cells);
    if (text.size() + row.size() > forge::kMaxDescriptionBytes / 2) {
      text += "\nThe other rewrites are in the run log.\n";
      break;
    }
    text += row;
    if (at == 0) text += render::markdown_row(std::vector<std::string>(cells.size(), "---"));
  }
  text += fmt::format("\nByte audit: {}.\n\n{}\n\n", render::markdown_text(audit),
                      tokens_of(result.outcome));
  return text +
         render::markdown(winner.report, {.max_bytes = forge::kMaxDescriptionBytes - text.size(),
                                          .name = "Against the original"});
}

}  // namespace kg::optimize
