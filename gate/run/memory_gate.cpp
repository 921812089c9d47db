#include "gate/run/memory_gate.hpp"

#include <fmt/format.h>

#include <cmath>

#include "gate/support/format.hpp"

namespace kg::run {
namespace {

using harness::Check;
using harness::Side;

constexpr std::uint64_t kNoticeableBytes = 1 << 20;
/// Libraries keep a few megabytes of their own after a first call.
constexpr std::uint64_t kNoticeablyKept = 16 << 20;

}  // namespace

bool is_over_limit(std::uint64_t base, std::uint64_t head, double allowed) {
  return head >= base + kNoticeableBytes &&
         static_cast<double>(head) > static_cast<double>(base) * (1 + allowed);
}

void gate_memory(harness::Target& target, std::size_t index, double allowed, KernelReport& kernel,
                 report::Cell& cell) {
  const Place place{report::label_of(cell)};
  const auto measure = [&](Side side, int attempt) { return target.memory(index, side, attempt); };
  auto base = measure(Side::base, 0);
  auto head = measure(Side::head, 0);
  if (!base || !head) {
    kernel.record({Check::peak_memory, "this system does not tell a process's peak memory"}, place);
    return;
  }
  // The system counts pages in batches, so a failure has to show in new processes too.
  if (is_over_limit(base->peak, head->peak, allowed)) {
    base->peak = std::max(base->peak, measure(Side::base, 1).value_or(*base).peak);
    head->peak = std::min(head->peak, measure(Side::head, 1).value_or(*head).peak);
  }
  cell.memory = {base->peak, head->peak, is_over_limit(base->peak, head->peak, allowed)};
  if (head->kept > 2 * base->kept + kNoticeablyKept) {
    cell.notes.push_back(fmt::format("head keeps {} between calls, and base {}", bytes(head->kept),
                                     bytes(base->kept)));
  }
  if (head->growth > 2 * base->growth) {
    cell.memory->over_limit = true;
    kernel.fail(Check::peak_memory, place,
                fmt::format("head holds {} more after every call, and never gives it back",
                            bytes(head->growth)));
    return;
  }
  if (!cell.memory->over_limit) {
    kernel.record(
        {Check::peak_memory, fmt::format("no peak grew by more than {}", percent(allowed)), 1},
        place);
    return;
  }
  const double growth = static_cast<double>(head->peak) /
                            static_cast<double>(std::max<std::uint64_t>(base->peak, 1)) -
                        1;
  // A ratio to next to nothing would say little.
  const std::string more = base->peak < kNoticeableBytes ? bytes(head->peak - base->peak) + " more"
                           : growth < 1                  ? percent(growth) + " more"
                                                         : ratio(1 + growth) + " the";
  kernel.fail(Check::peak_memory, place, fmt::format("head needs {} memory", more),
              {fmt::format(
                  "it peaks at {} where base peaks at {}, and `max_memory_increase` allows {} more",
                  bytes(head->peak), bytes(base->peak), percent(allowed))});
}

}  // namespace kg::run
