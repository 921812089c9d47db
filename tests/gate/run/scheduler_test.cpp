#include "gate/run/scheduler.hpp"

#include <doctest/doctest.h>

#include <cmath>
#include <deque>
#include <map>

#include "bench/replay/simulation.hpp"
#include "tests/harness/sampling/fake_source.hpp"

namespace kg::run {
namespace {

using harness::Side;
using harness::fakes::FakePool;
using harness::fakes::FakeSource;
using report::Speed;

/// Cells whose pairs take a second each.
struct Scheduled {
  struct Cell {
    FakeSource source;
    report::Cell result;
    std::optional<TimedCell> timed;
    explicit Cell(FakePool& pool) : source(pool) {}
  };

  bench::SimulatedClock clock;
  Progress silent;
  Scheduler scheduler{clock, silent};
  FakePool pool;
  Budget budget{100};
  std::deque<Cell> cells;
  std::vector<std::string> alarms;

  /// `slowdown` gives head's time over base's.
  Cell& cell_with(const std::function<double()>& slowdown) {
    Cell& cell = cells.emplace_back(pool);
    cell.source.its_traits.whole_runs = true;
    cell.source.ns_of = [=](Side side, int) { return side == Side::head ? 1e6 * slowdown() : 1e6; };
    cell.source.on_round = [this](auto&) { clock.advance(1); };
    cell.timed.emplace(
        cell.source, stats::Policy{.must_decide = true, .forecasts = false}, 1, cell.result,
        TimedCell::Alarms{[this](const auto& failure) { alarms.push_back(failure.message); },
                          [this](const auto& fault) { alarms.emplace_back(fault.what()); }});
    ++budget.cells_to_come;
    return cell;
  }
  Cell& steady_cell(double slowdown) {
    return cell_with([=] { return slowdown; });
  }
  /// On the edge of a gain, where it never settles and never looks slower.
  Cell& endless_cell() {
    return cell_with(
        [call = 0]() mutable { return std::exp(0.01 * std::sin(++call * 2.4)) / 1.02; });
  }
  void run() {
    for (Cell& cell : cells) scheduler.add(*cell.timed, budget);
    scheduler.finish();
    for (Cell& cell : cells) cell.timed->write_into_cell();
  }
};

TEST_CASE_FIXTURE(Scheduled, "what an early answer leaves is shared by the open cells") {
  SUBCASE("pairs are cheap") { pool.cheap = true; }
  SUBCASE("pairs are dear") { pool.cheap = false; }
  const Cell& first = endless_cell();
  const Cell& quick = steady_cell(0.5);
  const Cell& last = endless_cell();
  run();
  CHECK(quick.result.verdict == Speed::faster);
  CHECK(quick.timed->pairs() == 5);
  CHECK(first.timed->pairs() >= 40);
  CHECK(last.timed->pairs() >= 40);
  CHECK(budget.spent >= 100);
  CHECK(budget.spent <= 102);
  CHECK(first.result.timing->seconds == first.timed->pairs());
}

TEST_CASE_FIXTURE(Scheduled, "a cheap pair serves one cell, and a dear one all of them") {
  SUBCASE("pairs are cheap") { pool.cheap = true; }
  SUBCASE("pairs are dear") { pool.cheap = false; }
  endless_cell();
  endless_cell();
  run();
  std::map<int, int> served;
  for (const Cell& cell : cells) {
    for (const auto& round : cell.source.rounds) ++served[round.pair];
  }
  for (const auto& [pair, count] : served) CHECK(count == (pool.cheap ? 1 : 2));
  CHECK((cells[0].source.starts == 1) == !pool.cheap);
  CHECK(pool.rests > 0);
}

TEST_CASE_FIXTURE(Scheduled, "a cell gets four pairs when the budget is gone") {
  budget.spent = 200;
  const Cell& cell = steady_cell(1);
  run();
  CHECK(cell.timed->pairs() == 4);
}

TEST_CASE_FIXTURE(Scheduled, "a slowdown cannot pass by using up the budget") {
  SUBCASE("pairs are cheap") { pool.cheap = true; }
  SUBCASE("pairs are dear") { pool.cheap = false; }
  budget.total = 0.5;
  steady_cell(800);
  steady_cell(1.2);
  // Its first pair's base is slow for life.
  cell_with([call = 0]() mutable { return ++call == 1 ? 0.8 : 2; });
  run();
  for (const Cell& cell : cells) {
    CHECK(cell.result.verdict == Speed::slower);
    CHECK(cell.timed->pairs() <= 12);
  }
}

TEST_CASE_FIXTURE(Scheduled, "a suspect that never settles is given up at the bound") {
  budget.total = 1;
  const Cell& cell = cell_with(
      [call = 0]() mutable { return 1.05 * std::exp(0.08 * std::sin(++call * 0.9 + 0.5)); });
  run();
  CHECK(cell.timed->pairs() == 32);
  CHECK(cell.timed->estimate().doubt == stats::Doubt::likely_slower);
  CHECK(pool.generation <= 6);
}

TEST_CASE_FIXTURE(Scheduled, "a slowdown is confirmed in a new generation, past the budget") {
  budget = {.total = 12, .spent = 10};
  const Cell& cell = steady_cell(2);
  run();
  REQUIRE(cell.result.verdict == Speed::slower);
  CHECK(cell.result.timing->pairs.front().generation == 0);
  CHECK(cell.result.timing->pairs.back().generation > 0);
  CHECK(budget.spent > 12);
  CHECK(budget.spent <= 15);
}

TEST_CASE_FIXTURE(Scheduled, "a cell that is cleared loses its right to overrun") {
  const Cell& cell = cell_with([&, call = 0]() mutable {
    return pool.generation == 0 ? 1.5 : std::exp(0.01 * std::sin(++call * 2.4)) / 1.02;
  });
  scheduler.add(*cells[0].timed, budget);
  CHECK(cell.timed->awaits_confirmation());
  scheduler.finish();
  CHECK(cell.timed->is_open());
  CHECK_FALSE(cell.timed->awaits_confirmation());
  CHECK(budget.spent == 100);
}

TEST_CASE_FIXTURE(Scheduled, "no generation lasts longer than forty seconds") {
  budget.total = 200;
  const Cell& cell = endless_cell();
  run();
  std::map<int, int> pairs;
  for (const auto& pair : cell.result.timing->pairs) ++pairs[pair.generation];
  CHECK(pairs == std::map<int, int>{{0, 40}, {1, 40}, {2, 40}, {3, 40}, {4, 40}});
  CHECK(pool.generation == 4);
}

TEST_CASE_FIXTURE(Scheduled, "parents are renewed once they have paid for their start") {
  pool.keeps_parents = true;
  Cell& cell = endless_cell();
  cell.source.on_start = [&] { clock.advance(5); };
  scheduler.add(*cell.timed, budget);
  CHECK(cell.timed->pairs() == 40);
  CHECK(pool.parents == 2);
  CHECK(budget.spent == 40);
}

TEST_CASE_FIXTURE(Scheduled, "a cell that breaks off raises one alarm, and the others go on") {
  SUBCASE("pairs are cheap") { pool.cheap = true; }
  SUBCASE("pairs are dear") { pool.cheap = false; }
  steady_cell(1).source.on_round = [](auto&) { throw harness::Failure{"is wrong"}; };
  steady_cell(1).source.on_start = [] {
    throw harness::Fault(harness::Fault::Kind::died, Side::head, "died");
  };
  steady_cell(1);
  run();
  std::ranges::sort(alarms);
  CHECK(alarms == std::vector<std::string>{"died", "is wrong"});
  CHECK(cells[0].result.verdict == Speed::untimed);
  CHECK(cells[1].result.notes == std::vector<std::string>{"its timing broke off"});
  CHECK(cells[2].result.verdict == Speed::same);
}

TEST_CASE_FIXTURE(Scheduled, "pairs taken before a kernel had warmed up are thrown away") {
  Cell& cell = steady_cell(1);
  cell.source.its_traits.whole_runs = false;
  cell.source.on_round = [&](auto&) { clock.advance(0.01); };
  cell.source.ns_of = [](Side side, int age) {
    return side == Side::head && age < 400 ? 5e4 : 1e4;
  };
  run();
  REQUIRE(cell.result.verdict == Speed::same);
  CHECK(cell.result.timing->pairs.front().generation == 1);
}

}  // namespace
}  // namespace kg::run
