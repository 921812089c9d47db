#include "gate/run/scheduler.hpp"

#include <algorithm>
#include <iterator>

#include "gate/support/format.hpp"

namespace kg::run {
namespace {

/// The rest is kept for confirming a slowdown in a new generation.
constexpr double kFirstTurnShare = 0.7;
/// Longer than this in one generation, and its quirks would weigh too much.
constexpr double kLongestSlice = 40;
/// Fewer pairs could not show even a gross slowdown, so these are taken whatever the budget.
constexpr int kLeastPairs = 4;
/// A cell that could not pass goes on until it has overrun the budget by this share, and has this
/// many pairs. A bound in seconds alone would let a head pass by being slow enough.
constexpr double kConfirmingOverrun = 0.25;
constexpr int kPairsOfASuspect = 32;
/// Each turn pays for a new generation.
constexpr int kPairsOfATurnPastTheBudget = 8;
/// Parents that are kept for their slow start-up serve this many times as long as they took.
constexpr double kParentLifetime = 3;
constexpr int kLeastPairsPerParent = 8;

}  // namespace

double Scheduler::Entry::seconds_left() const {
  return budget->left() + (cell->is_suspect() ? kConfirmingOverrun * budget->total : 0);
}

bool Scheduler::Entry::wants_time() const {
  const int least = cell->is_suspect() ? kPairsOfASuspect : kLeastPairs;
  return cell->is_open() && (cell->pairs() < least || seconds_left() > 0);
}

void Scheduler::add(TimedCell& cell, Budget& budget) {
  entries_.push_back({&cell, &budget});
  const double share = budget.left() / std::max(budget.cells_to_come--, 1);
  if (cell.pool().pairs_are_cheap()) {
    take_turn({&entries_.back(), 1}, std::min(kFirstTurnShare * share, kLongestSlice));
  }
}

void Scheduler::finish() {
  while (std::ranges::any_of(entries_, &Entry::wants_time)) {
    const auto has_had_a_turn = [](const Entry& entry) {
      return entry.wants_time() && entry.cell->pairs() > 0;
    };
    if (std::ranges::any_of(entries_, has_had_a_turn)) {
      ++generation_;
      for (const Entry& entry : entries_) entry.cell->pool().new_generation();
    }
    for (auto first = entries_.begin(); first != entries_.end();) {
      const auto last = std::find_if(first, entries_.end(), [&](const Entry& entry) {
        return &entry.cell->pool() != &first->cell->pool();
      });
      serve_pool({first, last});
      first = last;
    }
  }
}

double Scheduler::slice_for(const Entry& entry) const {
  // The cells before this one have had their part of this pass.
  const auto here = std::ranges::find(entries_, entry.cell, &Entry::cell);
  const auto rivals = std::count_if(here, entries_.end(), [&](const Entry& rival) {
    return rival.budget == entry.budget && rival.wants_time();
  });
  return std::min(entry.seconds_left() / static_cast<double>(std::max<std::ptrdiff_t>(rivals, 1)),
                  kLongestSlice);
}

void Scheduler::serve_pool(std::span<const Entry> entries) {
  std::vector<Entry> open;
  std::ranges::copy_if(entries, std::back_inserter(open), &Entry::wants_time);
  if (open.empty()) return;
  harness::PairPool& pool = open.front().cell->pool();
  if (pool.pairs_are_cheap()) {
    for (const Entry& entry : open) {
      if (entry.wants_time()) take_turn({&entry, 1}, slice_for(entry));
    }
  } else {
    take_turn(open, kFirstTurnShare * slice_for(open.front()) * static_cast<double>(open.size()));
  }
  pool.rest();
}

void Scheduler::take_turn(std::span<const Entry> sharing, double slice) {
  const TimedCell& first = *sharing.front().cell;
  const Budget& budget = *sharing.front().budget;
  harness::PairPool& pool = first.pool();
  const harness::Descriptor turn = clock_.take_turn(progress_);
  progress_.begin((first.awaits_confirmation() ? "confirming " : "timing ") +
                      (sharing.size() == 1 ? first.cell().id : first.cell().kernel),
                  std::nullopt);
  const double end = budget.spent + slice;
  int taken = 0;
  const auto due = [&] {
    std::vector<Entry> found;
    std::ranges::copy_if(sharing, std::back_inserter(found), [&](const Entry& entry) {
      const int least = budget.left() > 0 ? 1 : kPairsOfATurnPastTheBudget;
      return entry.wants_time() && !entry.cell->awaits_generation_after(generation_) &&
             (taken < least || entry.cell->pairs() < kLeastPairs || budget.spent < end);
    });
    return found;
  };
  while (!due().empty()) {
    const double began = clock_.seconds();
    for (const Entry& entry : due()) entry.cell->prepare();
    if (!first.has_warm_pair()) pool.new_pair();
    const double ready = clock_.seconds();
    for (int of_these_parents = 1; !due().empty(); ++of_these_parents) {
      take_pair(due(), end);
      ++taken;
      const bool parents_have_served = of_these_parents >= kLeastPairsPerParent &&
                                       clock_.seconds() - ready > kParentLifetime * (ready - began);
      if (parents_have_served && !due().empty() && pool.new_parents()) break;
    }
  }
}

void Scheduler::take_pair(std::span<const Entry> due, double turn_ends_at) {
  for (const Entry& entry : due) {
    TimedCell& cell = *entry.cell;
    const harness::Load before = clock_.load();
    const double began = clock_.seconds();
    cell.sample(generation_, conditions_);
    if (&entry == &due.back()) cell.pool().new_pair();
    const double seconds = clock_.seconds() - began;
    cell.add_seconds(seconds);
    entry.budget->spent += seconds;
    conditions_.add_load(before, clock_.load());
    const double left = turn_ends_at - entry.budget->spent;
    progress_.update(counted(static_cast<std::size_t>(cell.pairs()), "pair"),
                     std::max(0.0, std::min(left, cell.seconds_to_settle().value_or(left))));
  }
}

}  // namespace kg::run
