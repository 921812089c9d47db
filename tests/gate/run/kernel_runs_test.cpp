#include "gate/run/kernel_runs.hpp"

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

using harness::Check;
using harness::Fault;
using harness::Side;

constexpr int kKernels = 8;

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

  [[nodiscard]] std::vector<Check> checks() const override { return {Check::smoke, Check::speed}; }
  [[nodiscard]] std::vector<harness::TargetCell> cells() const override {
    return {{.name = {"a"}}};
  }
  void build(bool /*head_alone*/) override {}
  std::vector<std::string> load() override {
    if (library_.misconfigured.contains(name_)) throw harness::Misconfigured("has no inputs");
    return {};
  }
  [[nodiscard]] std::vector<harness::CellName> groups() const override { return {{"a"}}; }
  harness::Verification verify(std::size_t /*group*/, const OnCheck& /*on_check*/) override {
    ++library_.verified;
    if (is_starved()) throw Fault(Fault::Kind::timed_out, Side::head, "gave no answer");
    if (library_.wrong.contains(name_)) throw Fault(Fault::Kind::raised, Side::head, "raised");
    return {{{Check::smoke, "values match", 1}}};
  }
  std::string unchanged(std::size_t /*cell*/) override {
    return library_.unchanged.contains(name_) ? "its code is the same" : "";
  }
  std::unique_ptr<harness::PairSource> pairs(std::size_t /*cell*/, bool /*judges*/) override {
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
  void rest() override {}

  [[nodiscard]] bool fits_a_lane() const override { return true; }
  void enter(harness::Lane& /*lane*/) override {
    in_lane_ = true;
    if (++library_.in_lanes <= 2) library_.meeting->arrive_and_wait();
  }
  harness::Stay leave_lane() override {
    const bool starved = is_starved();
    in_lane_ = false;
    return starved ? harness::Stay::starved : harness::Stay::untroubled;
  }

 private:
  [[nodiscard]] bool is_starved() const { return in_lane_ && library_.starves.contains(name_); }

  Library& library_;
  std::string name_;
  bool in_lane_ = false;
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
  const Workshop workshop{[&](const PlannedKernel& kernel) {
                            return std::make_unique<LibraryTarget>(*this, kernel.spec.name);
                          },
                          [&](const auto& use) {
                            harness::Lane lane;
                            ++open_lanes;
                            use(lane);
                            --open_lanes;
                          },
                          most_lanes};
  run_kernels({request, plan, accepts, result, silent, clock, scheduler, budget}, workshop,
              plan.timed_cells);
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
