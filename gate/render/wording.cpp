#include "gate/render/wording.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>

#include "gate/report/accept_labels.hpp"
#include "gate/report/names.hpp"
#include "gate/support/format.hpp"

namespace kg::render {
namespace {

using report::Cell;
using report::Speed;

/// Beside a speedup it has that figure's decimals, so that it never seems to leave the figure out.
std::string interval_text(double low, double high, bool beside_speedup) {
  int decimals = high < 0.1 || (!beside_speedup && high - low < 0.1) ? 3 : 2;
  if (low >= 10) decimals = low >= 100 ? 0 : 1;
  const double scale = std::pow(10, decimals);
  const auto end = [&](double scaled) {
    const double value = scaled / scale;
    if (std::isinf(value)) return std::string("inf");
    return value >= 1e4 ? significant(value) : fmt::format("{:.{}f}", value, decimals);
  };
  constexpr double kSlack = 1e-6;  // 4.1 * 100 is a hair under 410
  return fmt::format("[{}, {}]", end(std::max(0.0, std::floor(low * scale + kSlack))),
                     end(std::ceil(high * scale - kSlack)));
}

std::string memory_text(const report::Memory& memory) {
  std::string base = bytes(memory.base_bytes);
  const std::string head = bytes(memory.head_bytes);
  const std::string unit = head.substr(head.find(' '));
  if (base.ends_with(unit)) base.resize(base.size() - unit.size());
  return fmt::format("{} → {}", base, head);
}

std::string ruled_out(const Cell& cell, const report::Timing& timing) {
  const double slowdown = 1 / timing.speedup_low - 1;
  if (!(slowdown < 10 && timing.speedup_high < 1000)) return "It rules out nothing yet.";
  const std::string slower =
      slowdown <= 0 ? "any slowdown" : "a slowdown of more than " + percent(slowdown);
  const double high = timing.speedup_high;
  const std::string gain = high < 2 ? percent(high - 1) : ratio(high);
  const std::string faster = high <= 1 ? "any speedup" : "a speedup of more than " + gain;
  return fmt::format("At {} it rules out {} and {}.", percent(cell.confidence), slower, faster);
}

std::string budget_text(double seconds) {
  return seconds <= 90 ? fmt::format("{:g}s", std::ceil(seconds / 5) * 5)
                       : fmt::format("{:g}m", std::ceil(seconds / 60));
}

}  // namespace

CellText text_of(const Cell& cell) {
  CellText text;
  text.verdict = name_of(cell.verdict);
  if (cell.memory) text.memory = memory_text(*cell.memory);
  if (!cell.timing || cell.verdict == Speed::untimed) return text;
  const report::Timing& timing = *cell.timing;
  text.base = duration(timing.base_ns);
  text.head = duration(timing.head_ns);
  text.speedup = is_changed(cell) ? ratio(timing.speedup) : "~";
  text.interval = interval_text(timing.speedup_low, timing.speedup_high, is_changed(cell));
  text.p_slower = probability(timing.p_slower);
  return text;
}

std::string interval_heading(const std::vector<const Cell*>& cells) {
  const auto differs = [&](const Cell* cell) { return cell->confidence != cells[0]->confidence; };
  if (cells.empty() || std::ranges::any_of(cells, differs)) return "interval";
  return percent(cells[0]->confidence) + " interval";
}

std::string change_phrase(const Cell& cell) {
  if (cell.verdict == Speed::same) return "the same";
  if (!is_changed(cell)) return std::string(name_of(cell.verdict));
  const double speedup = speedup_of(cell);
  if (cell.verdict == Speed::faster) return ratio(speedup) + " faster";
  return (speedup <= 0.5 ? ratio(1 / speedup) : percent(1 / speedup - 1)) + " slower";
}

std::string host_times(const Cell& cell) {
  if (!cell.timing || !cell.timing->base_host_ns || !cell.timing->head_host_ns) return "";
  const report::Timing& timing = *cell.timing;
  if (timing.clock != "latency") {
    return fmt::format("Times are the device's. The latency was {} for base and {} for head.",
                       duration(*timing.base_host_ns), duration(*timing.head_host_ns));
  }
  if (!timing.base_device_ns || !timing.head_device_ns) {
    return "Times are latencies, since CUPTI gave no records of the device's work.";
  }
  return fmt::format("Times are latencies. The device worked {} for base and {} for head.",
                     duration(*timing.base_device_ns), duration(*timing.head_device_ns));
}

std::string undecided_advice(const report::Index& index, const Cell& cell) {
  if (cell.verdict != Speed::undecided || !cell.timing) return "";
  const report::Timing& timing = *cell.timing;
  if (!timing.seconds_to_settle) {
    return fmt::format(
        "{} A larger time_budget is unlikely to settle it against a noise band of {}: widen "
        "noise_band, or use a quieter machine.",
        ruled_out(cell, timing), percent(cell.noise_band));
  }
  return fmt::format(
      "{0} About {1} more would probably settle it: set time_budget: {2}, or pass "
      "--time-budget {2}.",
      ruled_out(cell, timing), wall_time(*timing.seconds_to_settle),
      budget_text(index.budget_to_settle));
}

std::string unchanged_line(const report::Report& report) {
  constexpr std::size_t kMostNames = 6;
  /// Less than this is not worth a line of anyone's report.
  constexpr double kSecondsWorthSaving = 2;
  std::size_t skipped = 0;
  std::size_t timed = 0;
  double seconds = 0;
  std::vector<std::string> names;
  for (const Cell& cell : report.cells) {
    if (is_skipped(cell)) {
      ++skipped;
      if (names.empty() || names.back() != cell.kernel) names.push_back(cell.kernel);
    } else if (!cell.unchanged.empty() && cell.timing) {
      ++timed;
      seconds += cell.timing->seconds;
    }
  }
  if (const std::size_t all = names.size(); all > kMostNames) {
    names.resize(kMostNames);
    names.back() = fmt::format("and {} more", all - kMostNames + 1);
  }
  const std::string done =
      fmt::format("Verified but not timed, as the change cannot reach {}: {} of {}.",
                  skipped == 1 ? "it" : "them", counted(skipped, "cell"), joined(names, ", "));
  const std::string advice = fmt::format(
      "Timing {} that the change cannot reach took {}, which `skip_unchanged: true` would save.",
      counted(timed, "cell"), wall_time(seconds));
  return joined({skipped > 0 ? done : "", seconds >= kSecondsWorthSaving ? advice : ""}, " ");
}

std::string finding_title(const report::Finding& finding) {
  const std::string what = joined({finding.kernel, finding.check}, ": ");
  const std::string where = joined({finding.side, finding.cell}, ", ");
  return fmt::format("{}{}", what.empty() ? "the run" : what,
                     where.empty() ? "" : " (" + where + ")");
}

std::string accept_option(const report::Finding& finding) {
  return "--accept " + shell_word(report::narrowest_accept(finding));
}

std::string accept_lead_in(const report::Finding& finding) {
  return finding.side == "base" ? "If head mends a broken base, run again with"
                                : "If this is deliberate, run again with";
}

std::string accept_hint(const report::Finding& finding) {
  return accept_lead_in(finding) + " " + accept_option(finding);
}

std::string accepts_line(const report::Report& report) {
  if (report.accepts.empty()) return "";
  const std::string source = report.accepts_source.empty() ? "--accept" : report.accepts_source;
  return fmt::format("Accepting {} (from {})", joined(report.accepts, ", "), source);
}

std::string revision_name(const report::Revision& revision) {
  if (revision.commit.empty()) return revision.label;
  const std::string commit = short_commit(revision.commit);
  return revision.commit.starts_with(revision.label)
             ? commit
             : fmt::format("{} ({})", revision.label, commit);
}

std::string machine_line(const report::Machine& machine) {
  return joined({machine.gpu, machine.cpu,
                 machine.cores > 0 ? counted(static_cast<std::size_t>(machine.cores), "core") : "",
                 machine.memory_bytes > 0 ? bytes(machine.memory_bytes) : "", machine.system},
                ", ");
}

std::string software_line(const report::Provenance& side) {
  return joined({side.python.empty() ? "" : "Python " + side.python,
                 side.torch.empty() ? "" : "torch " + side.torch,
                 side.numpy.empty() ? "" : "NumPy " + side.numpy,
                 side.compiler.empty() ? "" : "built by " + side.compiler,
                 side.openmp.empty() ? "" : "OpenMP from " + side.openmp,
                 side.threads > 0 ? counted(static_cast<std::size_t>(side.threads), "thread") : ""},
                ", ");
}

std::string presence_note(const report::Kernel& kernel) {
  switch (kernel.presence) {
    case report::Presence::added:
      return "New in head, so there is no base to compare it with.";
    case report::Presence::removed:
      return "Removed in head.";
    case report::Presence::untouched:
      return "Not run: the change is outside its paths.";
    case report::Presence::both:
      break;
  }
  return "";
}

std::string reference_note(const report::Kernel& kernel) {
  if (!kernel.reference_error) return "";
  return fmt::format(
      "RMS error against the reference, relative to its scale: base {:.2g}, head {:.2g}.",
      kernel.reference_error->base, kernel.reference_error->head);
}

std::string process_note(const std::vector<const Cell*>& cells) {
  const report::Startup* worst = nullptr;
  const auto increase = [](const report::Startup& each) {
    return each.head_import_ns + each.head_first_call_ns - each.base_import_ns -
           each.base_first_call_ns;
  };
  int watched = 0;
  for (const Cell* cell : cells) {
    if (cell->timing) watched = std::max(watched, cell->timing->watched_calls);
    if (cell->startup && (worst == nullptr || increase(*cell->startup) > increase(*worst))) {
      worst = &*cell->startup;
    }
  }
  const std::string start =
      worst == nullptr
          ? ""
          : fmt::format("Import and first call: base {} + {}, head {} + {}.",
                        duration(worst->base_import_ns), duration(worst->base_first_call_ns),
                        duration(worst->head_import_ns), duration(worst->head_first_call_ns));
  return joined({start, watched > 0 ? "Each side was watched for up to " +
                                          counted(static_cast<std::size_t>(watched), "call") +
                                          " in one process."
                                    : ""},
                " ");
}

std::string check_summary(const report::CheckResult& result) {
  // The cells that speed skips are undecided or untimed, and the table says which.
  const bool told = result.check == "speed" || result.status == report::Status::skipped ||
                    result.summary.find("skipped") != std::string::npos;
  if (result.skipped_trials <= 0 || told) return result.summary;
  return joined({result.summary, fmt::format("{} skipped", result.skipped_trials)}, "; ");
}

}  // namespace kg::render
