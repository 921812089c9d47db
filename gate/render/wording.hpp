#pragma once

#include <string>
#include <vector>

#include "gate/report/queries.hpp"

/// What every format says alike. Nothing here is escaped: that is each renderer's job.
namespace kg::render {

/// `PASS`, `FAIL` or `NO VERDICT`.
std::string verdict_word(const report::Report& report);
/// What follows that word: `head is 3.10x to 4.21x faster in all 3 cells; 12 checks passed.`
std::string closing_sentence(const report::Report& report);

/// A cell's columns. One with nothing to show is `-`.
struct CellText {
  std::string verdict = "-";
  std::string base = "-";
  std::string head = "-";
  /// `~` for a cell that is the same or undecided: noise is not a result.
  std::string speedup = "-";
  /// `[4.10, 4.30]`, rounded outwards.
  std::string interval = "-";
  std::string p_slower = "-";
  /// `8.00 → 24.0 MiB`
  std::string memory = "-";
};
CellText text_of(const report::Cell& cell);
/// `95% interval`, or `interval` where the cells differ in confidence.
std::string interval_heading(const std::vector<const report::Cell*>& cells);
/// `4.21x faster`, `5.1% slower` (in time per call), `the same`, `undecided`, `untimed`.
std::string change_phrase(const report::Cell& cell);
/// For a GPU cell, the times as the host saw them; else empty.
std::string host_times(const report::Cell& cell);

/// For an undecided cell: what it rules out, the time that would settle it, and the setting that
/// gives that time. Empty for any other.
std::string undecided_advice(const report::Index& index, const report::Cell& cell);

/// The one line that stands for the cells which the change cannot reach: that they were not timed,
/// or what `skip_unchanged` would have saved. Empty where there are none.
std::string unchanged_line(const report::Report& report);

/// `attention: speed (head, pytorch_eager / float32 / b8)`
std::string finding_title(const report::Finding& finding);
/// `--accept attention:speed`, quoted for a shell.
std::string accept_option(const report::Finding& finding);
/// `If this is deliberate, run again with`
std::string accept_lead_in(const report::Finding& finding);
/// That, and the option.
std::string accept_hint(const report::Finding& finding);
/// `Accepting attention:speed (from --accept)`, or empty where none is in force.
std::string accepts_line(const report::Report& report);

/// `main (0e941ce123)`
std::string revision_name(const report::Revision& revision);
std::string machine_line(const report::Machine& machine);
/// `Python 3.12.1, torch 2.13.0, 2 threads`
std::string software_line(const report::Provenance& side);
/// Why a kernel was not compared; empty where it was.
std::string presence_note(const report::Kernel& kernel);
/// Each side's distance from the config's reference, or empty.
std::string reference_note(const report::Kernel& kernel);
/// What these cells of one kernel showed of a process: its start, and how long one was watched.
std::string process_note(const std::vector<const report::Cell*>& cells);
/// A check's summary, with the number of skipped trials where there were any.
std::string check_summary(const report::CheckResult& result);

/// What a run with no GPU could and could not judge, after a space. Empty for any other run.
std::string without_gpu_sentence(const report::Report& report);

}  // namespace kg::render
