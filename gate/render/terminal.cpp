#include "gate/render/terminal.hpp"

#include <fmt/format.h>

#include <algorithm>

#include <map>
#include <set>
#include "gate/render/cost.hpp"
#include "gate/render/coverage.hpp"
#include "gate/render/profile_difference.hpp"
#include "gate/render/screen.hpp"
#include "gate/render/wording.hpp"
#include "gate/report/names.hpp"
#include "gate/support/format.hpp"

namespace kg::render {
namespace {

using report::Cell;
using report::Report;
using report::Speed;
using Cells = std::vector<const Cell*>;

Ink ink_of(Speed verdict) {
  if (verdict == Speed::faster) return Ink::good;
  if (verdict == Speed::slower) return Ink::bad;
  return verdict == Speed::undecided ? Ink::caution : Ink::plain;
}

Ink ink_of(report::Status status) {
  if (status == report::Status::skipped) return Ink::dim;
  return status == report::Status::pass ? Ink::good : Ink::bad;
}

void show_run(Screen& screen, const Report& report) {
  screen.line(0, {{"base", Ink::dim}, {revision_name(report.base)}});
  screen.line(0, {{"head", Ink::dim}, {revision_name(report.head)}});
  const std::string machine = machine_line(report.machine);
  if (!machine.empty()) screen.line(0, {{"on  ", Ink::dim}, {machine}});
}

/// A row for those that passed, and one for those that were skipped for each reason.
std::vector<report::CheckResult> folded(const std::vector<report::CheckResult>& checks) {
  std::vector<report::CheckResult> rows;
  std::vector<std::size_t> counts;
  for (const report::CheckResult& result : checks) {
    const auto is_alike = [&](const report::CheckResult& other) {
      const auto is_whole = [](const auto& each) {
        return each.status == report::Status::pass &&
               each.summary.find("cut short") == std::string::npos;
      };
      return (is_whole(other) && is_whole(result)) ||
             (other.status == result.status && other.summary == result.summary);
    };
    const auto row = std::ranges::find_if(rows, is_alike);
    if (row == rows.end()) {
      rows.push_back(result);
      counts.push_back(1);
      continue;
    }
    row->check = counted(++counts.at(row - rows.begin()), "check");
    if (row->status == report::Status::pass && row->summary != result.summary) {
      *row = {row->check, row->status, "--verbose lists them"};
    }
  }
  return rows;
}

void show_checks(Screen& screen, const report::Kernel& kernel, bool verbose) {
  std::vector<Spans> rows;
  // A suite's few say what was compared, which nothing else does.
  constexpr std::size_t kMostUnfolded = 8;
  for (const report::CheckResult& result :
       verbose || kernel.checks.size() <= kMostUnfolded ? kernel.checks : folded(kernel.checks)) {
    const bool failed = result.status == report::Status::fail;
    rows.push_back({{failed ? "FAIL" : std::string(name_of(result.status)), ink_of(result.status)},
                    {result.check},
                    {check_summary(result), failed ? Ink::plain : Ink::dim}});
  }
  screen.table(2, "lll", rows);
}

void show_cells(Screen& screen, const Cells& cells) {
  const bool timed =
      std::ranges::any_of(cells, [](auto* cell) { return cell->timing.has_value(); });
  const bool weighed = std::ranges::any_of(cells, [](auto* c) { return c->memory.has_value(); });
  if (!timed && !weighed) return;
  std::vector<Spans> rows{headings({""})};
  const auto append = [&](const Spans& spans) {
    rows.back().insert(rows.back().end(), spans.begin(), spans.end());
  };
  if (timed)
    append(headings({"base", "head", "speedup", interval_heading(cells), "P(slower)", ""}));
  if (weighed) append(headings({"peak memory"}));
  for (const Cell* cell : cells) {
    const CellText text = text_of(*cell);
    const Ink ink = ink_of(cell->verdict);
    rows.push_back({{label_of(*cell)}});
    if (timed) {
      append({{text.base},
              {text.head},
              {text.speedup, ink},
              {text.interval, Ink::dim},
              {text.p_slower},
              {text.verdict, ink}});
    }
    const bool over = cell->memory && cell->memory->over_limit;
    if (weighed)
      append({{text.memory + (over ? " (over the limit)" : ""), over ? Ink::bad : Ink::plain}});
  }
  screen.gap();
  screen.table(2, timed ? "lrrrrrll" : "ll", rows);
}

/// A note that every cell has is said once.
void show_cell_notes(Screen& screen, const report::Index& index, const Cells& cells) {
  std::map<std::string, std::size_t> holders;
  for (const Cell* cell : cells) {
    for (const std::string& note : std::set(cell->notes.begin(), cell->notes.end()))
      ++holders[note];
  }
  screen.gap();
  for (const Cell* cell : cells) {
    const Span label{label_of(*cell) + ":", Ink::dim};
    for (const std::string& note : cell->notes) {
      if (holders[note] < cells.size() || cells.size() == 1) {
        screen.line(2, {label, {note}});
      } else if (cell == cells.front()) {
        screen.line(2, {{"every cell:", Ink::dim}, {note}});
      }
    }
    if (const std::string host = host_times(*cell); !host.empty()) screen.line(2, {label, {host}});
    if (const std::string advice = undecided_advice(index, *cell); !advice.empty()) {
      screen.line(2, {{label_of(*cell) + " is undecided.", Ink::caution}});
      screen.line(4, {{advice}});
    }
  }
}

void show_profile_difference(Screen& screen, const Cell& cell) {
  screen.gap();
  screen.line(2, {{"Where the time moved", Ink::bold}, {"in " + label_of(cell), Ink::dim}});
  std::vector<Spans> rows{headings({"", "op", "base", "head"})};
  for (const OpChange& op : profile_difference(cell)) {
    rows.push_back({{op.change},
                    {clipped(plain_text(op.name), 60)},
                    {op_usage(op.base_calls, op.base_ms)},
                    {op_usage(op.head_calls, op.head_ms)}});
  }
  if (rows.size() == 1) rows.front() = {Span{"No single op stands out."}};
  screen.table(2, "llrr", rows);
}

void show_kernel(Screen& screen, const report::Index& index, const report::Kernel& kernel,
                 bool verbose) {
  screen.gap();
  const std::string base = software_line(kernel.base);
  const std::string head = software_line(kernel.head);
  const bool alike = base == head || base.empty() || head.empty();
  const std::string software = head.empty() ? base : head;
  screen.line(0, {{kernel.name, Ink::bold},
                  {joined({kernel.file, alike ? software : ""}, " · "), Ink::dim}});
  if (!alike) screen.line(2, {{fmt::format("base: {}; head: {}", base, head), Ink::dim}});
  screen.line(2, {{presence_note(kernel)}});
  screen.line(2, {{reference_note(kernel)}});
  for (const std::string& note : kernel.notes) screen.line(2, {{"note:", Ink::caution}, {note}});

  Cells cells = cells_of(index, kernel.name);
  std::erase_if(cells, [](const Cell* cell) { return is_skipped(*cell); });
  show_cells(screen, cells);
  show_cell_notes(screen, index, cells);
  screen.line(2, {{process_note(cells), Ink::dim}});
  for (const Cell* cell : cells_to_explain(cells)) show_profile_difference(screen, *cell);
  screen.gap();
  show_checks(screen, kernel, verbose);
  screen.gap();
  screen.line(2, {{cost_line(index, kernel)}});
}

void show_finding(Screen& screen, const Span& word, const report::Finding& finding, bool hint) {
  screen.gap();
  screen.line(0, {word, {finding_title(finding), Ink::bold}});
  for (const std::string& line : plain_lines(finding.message)) screen.line(2, {{line}});
  for (const std::string& detail : finding.details) screen.line(4, {{detail}});
  for (const std::string& line : plain_lines(finding.log_tail)) {
    screen.line(4, {{"|", Ink::dim}, {line}});
  }
  if (!finding.replay.empty()) screen.line(2, {{"Replay:", Ink::dim}, {finding.replay}});
  if (hint) screen.line(2, {{accept_hint(finding), Ink::dim}});
}

void show_findings(Screen& screen, const Report& report, bool verbose) {
  for (const auto& finding : report.failures) {
    show_finding(screen, {"FAILED", Ink::bad}, finding, true);
  }
  for (const auto& finding : report.errors) {
    show_finding(screen, {"ERROR", Ink::bad}, finding, can_accept_error(finding));
  }
  for (const auto& finding : report.accepted) {
    show_finding(screen, {"ACCEPTED", Ink::caution}, finding, false);
  }
  constexpr std::size_t kMostPlaces = 20;
  const std::vector<std::string> places =
      never_ran(report, verbose ? std::string::npos : kMostPlaces);
  if (places.empty()) return;
  screen.gap();
  screen.line(0, {{std::string(kNeverRanTitle) + ".", Ink::caution}, {kNeverRanMeaning}});
  for (const std::string& place : places) screen.line(2, {{place}});
}

void show_caveats(Screen& screen, const Report& report) {
  for (const report::Warning& warning : report.warnings) {
    screen.gap();
    screen.line(0, {{"Warning:", Ink::caution}, {warning.observation}});
    if (!warning.cause.empty()) screen.line(2, {{"Likely cause:", Ink::dim}, {warning.cause}});
    if (!warning.remedy.empty()) screen.line(2, {{"Remedy:", Ink::dim}, {warning.remedy}});
  }
  if (report.config_differences.empty()) return;
  screen.gap();
  screen.line(0, {{"Head changes the config.", Ink::caution},
                  {"Base's was used; these apply once the change is merged:"}});
  for (const std::string& difference : report.config_differences) screen.line(2, {{difference}});
}

void show_verdict(Screen& screen, const Report& report) {
  screen.gap();
  screen.line(0, {{accepts_line(report), Ink::caution}});
  screen.line(0, {{fmt::format("Seed {}, {}.", report.seed, wall_time(report.seconds)), Ink::dim}});
  Ink ink = report.errors.empty() ? Ink::good : Ink::caution;
  if (!report.failures.empty()) ink = Ink::bad;
  screen.line(0, {{verdict_word(report) + ":", ink}, {closing_sentence(report)}});
}

}  // namespace

std::string terminal(const Report& report, bool colour, bool verbose) {
  const report::Index index(report);
  Screen screen(colour);
  show_run(screen, report);
  show_findings(screen, report, verbose);
  std::vector<std::string> untouched;
  for (const report::Kernel& kernel : kernels_of(report)) {
    if (kernel.presence == report::Presence::untouched) {
      untouched.push_back(kernel.name);
    } else if (!is_skipped(index, kernel)) {
      show_kernel(screen, index, kernel, verbose);
    }
  }
  if (!untouched.empty()) {
    screen.gap();
    screen.line(0, {{"Not run, as the change is outside their paths:", Ink::dim},
                    {joined(untouched, ", ")}});
  }
  screen.gap();
  screen.line(0, {{unchanged_line(report), Ink::dim}});
  show_caveats(screen, report);
  show_verdict(screen, report);
  return screen.text();
}

}  // namespace kg::render
