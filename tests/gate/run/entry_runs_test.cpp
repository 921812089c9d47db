#include "gate/run/entry_runs.hpp"

#include <doctest/doctest.h>
#include <fmt/format.h>

#include <atomic>
#include <latch>

#include "bench/replay/simulation.hpp"
#include "gate/support/errors.hpp"
#include "tests/gate/run/planning.hpp"
#include "tests/harness/sampling/fake_source.hpp"

namespace kg::run {
namespace {

using harness::Fault;
using harness::Side;

constexpr int kKernels = 8;

/// Of the lane that this thread has open, if it has one.
thread_local std::optional<int> starved_in_lane;

/// A run of k0 to k7, and what its targets saw.
struct Library : fakes::Planning {
  std::size_t most_lanes = 2;
  std::set<std::string> unchanged, wrong, starves, misconfigured;
  /// The first kernel of each lane waits here for the other's.
  std::optional<std::latch> meeting{std::in_place, 2};

  bench::SimulatedClock clock;
  harness::fakes::FakePool pool;
  std::atomic<int> open_lanes = 0;
  std::atomic<int> in_lanes = 0;
  std::atomic<int> verified = 0;
  /// At the first timed round.
  std::optional<int> verified_before_timing, cells_in_the_verdict;
  bool timed_beside_a_lane = false;
  Plan plan;
  report::Report result;

  void run(const std::function<std::string(int)>& settings_of = [](int) { return ""; });
};

class LibraryTarget final : public harness::Target {
 public:
  LibraryTarget(Library& library, std::string name) : library_(library), name_(std::move(name)) {}

  harness::Observations prepare(const harness::Preparation& /*how*/) override {
    if (starved_in_lane && ++library_.in_lanes <= 2) library_.meeting->arrive_and_wait();
    if (library_.misconfigured.contains(name_)) throw harness::Misconfigured("has no inputs");
    return {{{.name = {"a"}, .agreed = 1}}};
  }
  void examine(const harness::Inquiry& inquiry, harness::Observations& seen) override {
    if (inquiry.aspect == harness::Inquiry::Aspect::reach) {
      seen.cells.at(0).reach.is_ruled_out = library_.unchanged.contains(name_);
    }
    if (inquiry.aspect != harness::Inquiry::Aspect::results) return;
    ++library_.verified;
    if (starved_in_lane && library_.starves.contains(name_)) {
      ++*starved_in_lane;
      throw Fault(Fault::Kind::timed_out, Side::head, "gave no answer");
    }
    if (library_.wrong.contains(name_)) throw Fault(Fault::Kind::raised, Side::head, "raised");
  }
  std::unique_ptr<harness::PairSource> pairs(std::size_t /*cell*/,
                                             harness::PairOptions /*options*/) override {
    auto source = std::make_unique<harness::fakes::FakeSource>(library_.pool);
    source->its_traits.whole_runs = true;
    source->ns_of = [](Side side, int) { return side == Side::head ? 1e6 : 3e6; };
    source->on_round = [&seen = library_](auto&) {
      seen.clock.advance(1);
      seen.timed_beside_a_lane = seen.timed_beside_a_lane || seen.open_lanes > 0;
      if (seen.verified_before_timing) return;
      seen.verified_before_timing = seen.verified;
      seen.cells_in_the_verdict = seen.plan.timed_cells;
    };
    return source;
  }
  std::optional<harness::CallProfile> profile(std::size_t /*cell*/, Side /*side*/,
                                              const harness::ProfileOptions& /*how*/) override {
    return std::nullopt;
  }
  void rest() override {}

 private:
  Library& library_;
  std::string name_;
};

void Library::run(const std::function<std::string(int)>& settings_of) {
  std::string kernels;
  for (int number = 0; number < kKernels; ++number) {
    kernels += fmt::format("k{}: {{file: k.py, {}}}, ", number, settings_of(number));
    request.selection.kernels.push_back(fmt::format("k{}", number));
  }
  kernels.resize(kernels.size() - 2);
  plan = plan_of(kernels, kernels);
  const Accepts accepts({});
  Progress silent;
  Scheduler scheduler(clock, silent);
  Budget budget{300};
  const Workshop workshop{[&](const PlannedEntry& kernel) {
                            return std::make_unique<LibraryTarget>(*this, kernel.spec.name);
                          },
                          [&](const auto& use) {
                            starved_in_lane = 0;
                            ++open_lanes;
                            use({nullptr, [] { return *starved_in_lane; }});
                            --open_lanes;
                          },
                          most_lanes};
  run_entries({request, plan, accepts, workshop, 0, silent, clock, scheduler, budget},
              plan.timed_cells, result);
  CHECK(budget.cells_to_come == 0);
}

TEST_CASE_FIXTURE(Library,
                  "kernels are verified side by side, timed alone, and reported in order") {
  wrong = {"k6", "k1"};
  run();
  CHECK(in_lanes == kKernels);
  CHECK(verified == kKernels);
  CHECK(verified_before_timing == kKernels);
  CHECK_FALSE(timed_beside_a_lane);
  for (std::size_t index = 0; index < kKernels; ++index) {
    CHECK(result.kernels.at(index).name == fmt::format("k{}", index));
  }
  REQUIRE(result.failures.size() == 2);
  CHECK(result.failures[0].kernel == "k1");
  CHECK(result.failures[1].kernel == "k6");
}

TEST_CASE_FIXTURE(Library, "a kernel that starved beside others is judged by its turn alone") {
  starves = {"k2", "k3"};
  wrong = {"k3"};
  run();
  CHECK(verified == kKernels + 2);
  REQUIRE(result.failures.size() == 1);
  CHECK(result.failures[0].message == "head raised");
  CHECK(result.cells.at(2).verdict == report::Speed::faster);
}

TEST_CASE_FIXTURE(Library,
                  "skipped cells are no part of the verdict's count, with lanes or without") {
  SUBCASE("with") {}
  SUBCASE("without") { most_lanes = 1; }
  unchanged = {"k1", "k2", "k3", "k4", "k5", "k6"};
  run([](int) { return "skip_unchanged: true"; });
  CHECK(cells_in_the_verdict == 2);
  CHECK(std::ranges::count(result.cells, report::Speed::faster, &report::Cell::verdict) == 2);
}

TEST_CASE_FIXTURE(Library, "a build runs beside nothing else") {
  run([](int number) { return fmt::format("build: make {}", number / 4); });
  CHECK(in_lanes == kKernels - 2);
}

TEST_CASE_FIXTURE(Library, "a mistake in the config ends the run, unless any kernel has failed") {
  misconfigured = {"k0"};
  SUBCASE("none has") { CHECK_THROWS_AS(run(), UsageError); }
  SUBCASE("a later one has") {
    wrong = {"k7"};
    run();
    CHECK(result.failures.size() == 1);
    CHECK(result.errors.size() == 1);
  }
}

}  // namespace
}  // namespace kg::run
