#include "gate/run/sampling.hpp"

#include <algorithm>

#include "gate/support/format.hpp"

namespace kg::run {
namespace {

/// The rest is kept for confirming a slowdown on new servers.
constexpr double kFirstTurnShare = 0.7;
/// Longer than this on one server, and its luck would weigh too much.
constexpr double kLongestSlice = 40;
/// Fewer pairs say nothing of the noise, so these are taken whatever the budget.
constexpr int kLeastPairs = 2;
/// A slowdown that is being confirmed may overrun the budget by this share.
constexpr double kConfirmingOverrun = 0.25;
/// Parents that are kept for their slow start-up serve this many times as long as they took.
constexpr double kParentLifetime = 3;
constexpr int kLeastPairsPerParent = 8;

bool is_on_cpu(const TimedCell& cell) {
  return cell.workers().settings().device == harness::Device::cpu;
}

double left_for(const TimedCell& cell, const Budget& budget) {
  return budget.left() + (cell.awaits_confirmation() ? kConfirmingOverrun * budget.total : 0);
}

}  // namespace

void Sampling::begin(TimedCell& cell, Budget& budget) {
  entries_.push_back({&cell, &budget});
  const double share = budget.left() / std::max(budget.cells_to_come--, 1);
  if (is_on_cpu(cell)) visit(entries_.back(), std::min(kFirstTurnShare * share, kLongestSlice));
}

bool Sampling::wants_time(const Entry& entry) {
  return entry.cell->is_open() &&
         (entry.cell->pairs() < kLeastPairs || left_for(*entry.cell, *entry.budget) > 0);
}

double Sampling::slice_for(const Entry& entry) const {
  // The cells before this one have had their part of this pass.
  const auto here = std::ranges::find(entries_, entry.cell, &Entry::cell);
  const auto rivals = std::count_if(here, entries_.end(), [&](const Entry& rival) {
    return rival.budget == entry.budget && wants_time(rival);
  });
  return std::min(left_for(*entry.cell, *entry.budget) /
                      static_cast<double>(std::max<std::ptrdiff_t>(rivals, 1)),
                  kLongestSlice);
}

void Sampling::take_pair(const Entry& entry, double seconds_left) {
  const harness::Load before = harness::current_load();
  const harness::Stopwatch clock;
  entry.cell->sample(servers_.generation(), conditions_);
  entry.budget->spent += clock.seconds();
  conditions_.add_load(before, harness::current_load());
  progress_.update(counted(static_cast<std::size_t>(entry.cell->pairs()), "pair"),
                   std::max(0.0, std::min(seconds_left,
                                          entry.cell->seconds_to_settle().value_or(seconds_left))));
}

void Sampling::visit(const Entry& entry, double slice) {
  TimedCell& cell = *entry.cell;
  progress_.begin((cell.awaits_confirmation() ? "confirming " : "timing ") + cell.cell().id,
                  std::nullopt);
  const double end = entry.budget->spent + slice;
  const int pairs_before = cell.pairs();
  const auto goes_on = [&] {
    const bool needs_more = cell.pairs() < kLeastPairs || cell.pairs() == pairs_before;
    return cell.is_open() && !cell.awaits_generation_after(servers_.generation()) &&
           (needs_more || entry.budget->spent < end);
  };
  while (goes_on()) {
    const harness::Stopwatch preparing;
    cell.prepare();
    cell.workers().retire_pair();
    const double lifetime = kParentLifetime * preparing.seconds();
    const harness::Stopwatch age;
    for (int taken = 1; goes_on(); ++taken) {
      take_pair(entry, end - entry.budget->spent);
      if (taken >= kLeastPairsPerParent && age.seconds() > lifetime && goes_on() &&
          cell.workers().retire_parents()) {
        break;
      }
    }
  }
}

void Sampling::visit_on_device(const std::vector<Entry>& sharing) {
  harness::KernelWorkers& workers = sharing.front().cell->workers();
  progress_.begin("timing " + sharing.front().cell->cell().kernel, std::nullopt);
  const auto is_due = [&](const Entry& entry) {
    return wants_time(entry) && !entry.cell->awaits_generation_after(servers_.generation());
  };
  for (const Entry& entry : sharing) {
    if (entry.cell->pairs() == 0 && is_due(entry)) entry.cell->prepare();
  }
  const double slice =
      kFirstTurnShare * slice_for(sharing.front()) * static_cast<double>(sharing.size());
  const harness::Stopwatch clock;
  do {
    workers.retire_pair();
    for (const Entry& entry : sharing) {
      if (is_due(entry)) take_pair(entry, slice - clock.seconds());
    }
  } while (clock.seconds() < slice && std::ranges::any_of(sharing, is_due));
}

void Sampling::finish() {
  while (std::ranges::any_of(entries_, wants_time)) {
    const auto has_had_a_turn = [](const Entry& entry) {
      return wants_time(entry) && entry.cell->pairs() > 0;
    };
    if (std::ranges::any_of(entries_, has_had_a_turn)) servers_.renew();
    for (auto next = entries_.begin(); next != entries_.end();) {
      harness::KernelWorkers& workers = next->cell->workers();
      std::vector<Entry> sharing;
      for (; next != entries_.end() && &next->cell->workers() == &workers; ++next) {
        if (wants_time(*next)) sharing.push_back(*next);
      }
      if (sharing.empty()) continue;
      if (!is_on_cpu(*sharing.front().cell)) {
        visit_on_device(sharing);
      } else {
        for (const Entry& entry : sharing) {
          if (wants_time(entry)) visit(entry, slice_for(entry));
        }
      }
      workers.rest();
    }
  }
}

}  // namespace kg::run
