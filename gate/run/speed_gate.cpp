#include "gate/run/speed_gate.hpp"

#include <fmt/format.h>

#include "gate/support/format.hpp"

namespace kg::run {

using harness::Check;

namespace {

bool is_faster_by_both_clocks(const report::Cell& cell) {
  const report::Timing& timing = cell.timing.value();
  return cell.verdict == report::Speed::faster && timing.head_host_ns < timing.base_host_ns;
}

}  // namespace

void gate_speed(const report::Cell& cell, bool fail_on_undecided, bool looks_slower,
                KernelReport& kernel) {
  const report::Timing& timing = cell.timing.value();
  const Place place{report::label_of(cell), Stage::timing};
  const std::string range = fmt::format("{} to {}", signed_percent(1 / timing.speedup_high - 1),
                                        signed_percent(1 / timing.speedup_low - 1));
  if (cell.verdict == report::Speed::slower) {
    kernel.fail(Check::speed, place,
                fmt::format("head is slower: {} a call against base's {}, {} ({}){}",
                            duration(timing.head_ns), duration(timing.base_ns),
                            signed_percent(1 / timing.speedup - 1), range,
                            timing.clock == "latency" ? ", in latency" : ""));
  } else if (timing.new_wait && !is_faster_by_both_clocks(cell)) {
    kernel.fail(Check::speed, place,
                "head waits for the GPU inside its call, as base does not, so a caller can no "
                "longer queue work ahead",
                {"`.item()`, `.cpu()`, a boolean mask and `synchronize()` all wait"});
  } else if (cell.verdict == report::Speed::undecided && fail_on_undecided) {
    kernel.fail(Check::speed, place,
                fmt::format("the speed is undecided (head's time is {} of base's), and the config "
                            "says `on_undecided: fail`",
                            range));
  } else if (looks_slower) {
    kernel.withhold_verdict(
        Check::speed, place,
        fmt::format("head looks slower, by {} ({}), and time ran out before that was confirmed or "
                    "cleared; raise `time_budget`",
                    percent(1 / timing.speedup - 1), range));
  } else if (cell.verdict == report::Speed::undecided) {
    kernel.record({Check::speed, "undecided", 0, 1}, place);
  } else {
    kernel.record({Check::speed, "no cell is slower", 1}, place);
  }
}

void record_scrutiny(const harness::PairSource::Scrutiny& scrutiny, report::Cell& cell,
                     KernelReport& kernel) {
  if (!scrutiny.inputs_vary) {
    cell.notes.emplace_back(
        "its inputs are the same in every call, so a remembered result cannot be ruled out");
    if (cell.verdict == report::Speed::faster) cell.verdict = report::Speed::undecided;
  } else if (scrutiny.agreed > 0) {
    kernel.record({Check::fresh_inputs, "every timed call had new values", scrutiny.agreed},
                  {report::label_of(cell), Stage::timing});
  }
}

}  // namespace kg::run
