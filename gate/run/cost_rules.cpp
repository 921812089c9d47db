#include "gate/run/cost_rules.hpp"

#include <fmt/format.h>

#include "gate/support/format.hpp"

namespace kg::run {
namespace {

using harness::Check;

/// Libraries keep a few megabytes of their own after a first call.
constexpr std::uint64_t kNoticeablyKept = 16 << 20;

std::string how_much_more(const report::Memory& peaks) {
  // A ratio to next to nothing would say little.
  if (peaks.base_bytes < config::Thresholds{}.noticeable_bytes)
    return bytes(peaks.head_bytes - peaks.base_bytes) + " more";
  const double times =
      static_cast<double>(peaks.head_bytes) / static_cast<double>(peaks.base_bytes);
  return times < 2 ? percent(times - 1) + " more" : ratio(times) + " the";
}

std::optional<Objection> objection_to_speed(const report::Cell& cell, stats::Doubt doubt,
                                            const config::Thresholds& thresholds) {
  constexpr auto kNoVerdict = Objection::Weight::no_verdict;
  const report::Timing& timing = cell.timing.value();
  const std::string range = fmt::format("{} to {}", signed_percent(1 / timing.speedup_high - 1),
                                        signed_percent(1 / timing.speedup_low - 1));
  if (cell.verdict == report::Speed::slower) {
    return Objection{.message =
                         fmt::format("head is slower: {} a call against base's {}, {} ({}){}",
                                     duration(timing.head_ns), duration(timing.base_ns),
                                     signed_percent(1 / timing.speedup - 1), range,
                                     timing.clock == "latency" ? ", in latency" : "")};
  }
  const bool is_faster_by_both_clocks =
      cell.verdict == report::Speed::faster && timing.head_host_ns < timing.base_host_ns;
  if (timing.new_wait && !is_faster_by_both_clocks) {
    return Objection{
        .message =
            "head waits for the GPU inside its call, as base does not, so a caller "
            "can no longer queue work ahead",
        .details = {"`.item()`, `.cpu()`, a boolean mask and `synchronize()` all wait"}};
  }
  if (cell.verdict == report::Speed::undecided && thresholds.fail_on_undecided) {
    return Objection{.message = fmt::format("the speed is undecided (head's time is {} of base's), "
                                            "and the config says `on_undecided: fail`",
                                            range)};
  }
  if (doubt == stats::Doubt::likely_slower) {
    return Objection{
        .weight = kNoVerdict,
        .message = fmt::format("head looks slower, by {} ({}), and time ran out before "
                               "that was confirmed or cleared; raise `time_budget`",
                               percent(1 / timing.speedup - 1), range)};
  }
  if (doubt == stats::Doubt::too_wide) {
    return Objection{
        .weight = kNoVerdict,
        .message = fmt::format("time ran out before a slowdown of more than {} was ruled out "
                               "(head's time is {} of base's); raise `time_budget`, or `max_doubt`",
                               percent(config::max_doubt_of(thresholds, cell.noise_band)), range)};
  }
  return std::nullopt;
}

}  // namespace

std::optional<report::Memory> peaks_of(const harness::CellEvidence& seen,
                                       const config::Thresholds& thresholds) {
  const double allowed = thresholds.max_memory_increase;
  if (seen.memory.empty() || !seen.memory.front()) return std::nullopt;
  report::Memory peaks{.head_bytes = UINT64_MAX};
  for (const auto& weighed : seen.memory) {
    if (!weighed) continue;
    peaks.base_bytes = std::max(peaks.base_bytes, weighed->base.peak);
    peaks.head_bytes = std::min(peaks.head_bytes, weighed->head.peak);
  }
  peaks.over_limit =
      peaks.head_bytes >= peaks.base_bytes + thresholds.noticeable_bytes &&
      static_cast<double>(peaks.head_bytes) > static_cast<double>(peaks.base_bytes) * (1 + allowed);
  return peaks;
}

void rule_on_memory(const harness::CellEvidence& seen, const config::Thresholds& thresholds,
                    report::Cell& cell, Findings& findings) {
  const double allowed = thresholds.max_memory_increase;
  if (seen.memory.empty()) return;
  cell.memory = peaks_of(seen, thresholds);
  if (!cell.memory) {
    findings.count({Check::peak_memory, "this system does not tell a process's peak memory"});
    return;
  }
  const auto& [base, head] = seen.memory.front().value();
  if (head.kept > 2 * base.kept + kNoticeablyKept) {
    cell.notes.push_back(fmt::format("head keeps {} between calls, and base {}", bytes(head.kept),
                                     bytes(base.kept)));
  }
  Objection objection{.check = Check::peak_memory};
  if (head.growth > 2 * base.growth) {
    cell.memory->over_limit = true;
    objection.message = fmt::format("head holds {} more after every call, and never gives it back",
                                    bytes(head.growth));
    objection.subject = "leak";
  } else if (cell.memory->over_limit) {
    objection.message = fmt::format("head needs {} memory", how_much_more(*cell.memory));
    objection.details = {fmt::format(
        "it peaks at {} where base peaks at {}, and `max_memory_increase` allows {} more",
        bytes(cell.memory->head_bytes), bytes(cell.memory->base_bytes), percent(allowed))};
    objection.subject = "peak";
  } else {
    findings.count({Check::peak_memory, "no peak grew by more than " + percent(allowed), 1});
    return;
  }
  findings.add(objection, seen.name, false);
}

void rule_on_speed(const harness::CellName& at, const CellTiming& timed,
                   const config::Thresholds& thresholds, report::Cell& cell, Findings& findings) {
  if (timed.scrutiny && !timed.scrutiny->inputs_vary) {
    cell.notes.emplace_back(
        "its inputs are the same in every call, so a remembered result cannot be ruled out");
    if (cell.verdict == report::Speed::faster) cell.verdict = report::Speed::undecided;
  } else if (timed.scrutiny && timed.scrutiny->agreed > 0) {
    findings.count(
        {Check::fresh_inputs, "every timed call had new values", timed.scrutiny->agreed});
  }
  std::optional<Objection> objection = objection_to_speed(cell, timed.doubt, thresholds);
  const report::Timing& timing = cell.timing.value();
  const bool is_let_go = cell.only_overhead && !thresholds.fail_on_overhead && !timing.new_wait &&
                         timing.speedup * harness::kCliffRatio > 1;
  if (cell.only_overhead) {
    cell.notes.push_back(
        fmt::format("its time is only a call's overhead, as at the least sizes{}",
                    is_let_go ? ", so with `on_overhead: note` only a cliff fails it" : ""));
  }
  if (objection && is_let_go) {
    findings.count({Check::speed, "only overhead was timed", 0, 1});
  } else if (objection) {
    objection->check = Check::speed;
    findings.add(*objection, at, true);
  } else if (cell.verdict == report::Speed::undecided) {
    findings.count({Check::speed, "undecided", 0, 1});
  } else {
    findings.count({Check::speed, "no cell is slower", 1});
  }
}

}  // namespace kg::run
