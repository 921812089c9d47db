#include "gate/run/kernel_run.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "bench/replay/simulation.hpp"
#include "gate/report/queries.hpp"
#include "gate/run/blame.hpp"
#include "gate/support/errors.hpp"
#include "tests/gate/run/planning.hpp"
#include "tests/harness/sampling/fake_source.hpp"

namespace kg::run {
namespace {

using harness::Check;
using harness::Fault;
using harness::Side;
using report::Speed;
using report::Status;

/// What a fake target does, and what was asked of it.
struct Script {
  std::vector<Check> checks{Check::build, Check::smoke, Check::fresh_inputs, Check::peak_memory,
                            Check::speed};
  /// Known only once it has loaded.
  std::vector<harness::TargetCell> cells{{.name = {"one"}}, {.name = {"two"}}};
  harness::PerSide<bool> broken{};
  /// What each side does wrong, where it is broken.
  harness::PerSide<std::string> trouble{"raised in base", "raised in head"};
  /// The step that a broken side does not get through.
  enum class Step { load, call, compile } breaks_at = Step::call;
  std::function<void()> on_verify = [] {};
  std::function<void()> on_round = [] {};
  bool misconfigured = false;
  harness::Verification verification{{{Check::smoke, "values match", 3}}};
  harness::Verification compiled_verification;
  harness::PerSide<std::uint64_t> peak{64 << 20, 64 << 20};
  /// The cells that the change cannot reach.
  std::set<std::size_t> unchanged;
  double slowdown = 1;
  /// How far head's time swings from pair to pair.
  double swing = 0;
  /// With the code of both sides aligned, if it can be.
  std::optional<double> aligned_slowdown;
  bool aligned_build_fails = false;
  bool base_builds = true;
  bool wrong_when_timed = false;
  /// On a GPU: what head adds to a call's latency, and whether it waits for the device.
  std::optional<double> host_work_ns;
  bool waits = false;
  harness::PairSource::Scrutiny scrutiny{true, 7};

  bench::SimulatedClock clock;
  harness::fakes::FakePool pool;
  /// For each cell that was timed, whether its calls were judged.
  std::vector<bool> judged;
};

class FakeTarget final : public harness::Target {
 public:
  explicit FakeTarget(Script& script) : script_(script) {}

  [[nodiscard]] std::vector<Check> checks() const override { return script_.checks; }
  [[nodiscard]] std::vector<harness::TargetCell> cells() const override { return cells_; }
  void build(bool head_alone) override {
    head_alone_ = head_alone;
    if (!head_alone && !script_.base_builds) throw Fault(Fault::Kind::died, Side::base, "fails");
  }
  std::vector<std::string> load() override {
    if (script_.misconfigured) throw harness::Misconfigured("has no inputs");
    cells_ = script_.cells;
    reach(Script::Step::load, Side::head);
    if (!head_alone_) try_base();
    return {};
  }
  void try_base() override { reach(Script::Step::load, Side::base); }
  harness::Compilation compile(std::size_t /*cell*/, Side side) override {
    reach(Script::Step::compile, side);
    return {};
  }
  [[nodiscard]] std::vector<harness::CellName> groups() const override { return {{"all"}}; }
  void study(std::size_t /*group*/) override {
    const Side side = head_alone_ || !script_.broken.base ? Side::head : Side::base;
    reach(Script::Step::call, side);
  }
  harness::Verification verify(std::size_t /*group*/, const OnCheck& /*on_check*/) override {
    script_.on_verify();
    return script_.verification;
  }
  harness::Verification verify_compiled(std::size_t /*cell*/,
                                        const OnCheck& /*on_check*/) override {
    return script_.compiled_verification;
  }
  std::optional<harness::MemoryUse> memory(std::size_t /*cell*/, Side side,
                                           int /*attempt*/) override {
    return harness::MemoryUse{script_.peak[side]};
  }
  std::string unchanged(std::size_t cell) override {
    return script_.unchanged.contains(cell) ? "its code is the same" : "";
  }
  std::unique_ptr<harness::PairSource> pairs(std::size_t /*cell*/, bool judges) override {
    script_.judged.push_back(judges);
    auto source = std::make_unique<harness::fakes::FakeSource>(script_.pool);
    source->its_traits.whole_runs = true;
    source->its_scrutiny = script_.scrutiny;
    source->ns_of = [this, call = 0](Side side, int) mutable {
      if (side == Side::base) return 1e6;
      return 1e6 * script_.slowdown * std::exp(script_.swing * std::sin(++call * 0.9 + 0.5));
    };
    source->its_traits.on_device = script_.host_work_ns.has_value();
    source->on_round = [this, judges](auto& blocks) {
      script_.clock.advance(1);
      blocks.base.recorded = blocks.head.recorded = true;
      blocks.head.calls.front().host_ns += script_.host_work_ns.value_or(0);
      blocks.head.calls.front().waited = script_.waits;
      script_.on_round();
      if (judges && script_.wrong_when_timed) throw harness::Failure{"is wrong while it is timed"};
    };
    return source;
  }
  std::unique_ptr<harness::PairSource> aligned_pairs(std::size_t cell, bool judges) override {
    if (script_.aligned_build_fails) throw Fault(Fault::Kind::died, Side::head, "does not build");
    if (!script_.aligned_slowdown) return nullptr;
    script_.slowdown = *script_.aligned_slowdown;
    return pairs(cell, judges);
  }
  void rest() override {}

 private:
  void reach(Script::Step step, Side side) const {
    if (script_.broken[side] && script_.breaks_at == step) {
      throw Fault(Fault::Kind::raised, side, script_.trouble[side]);
    }
  }

  Script& script_;
  std::vector<harness::TargetCell> cells_;
  bool head_alone_ = false;
};

struct Gated : fakes::Planning, Script {
  report::Report result;
  Budget budget{300};

  int exit_code(const std::string& in_base = "k: {file: k.py}",
                const std::string& in_head = "k: {file: k.py}") {
    request.selection.kernels = {"k"};
    const Plan plan = plan_of(in_base, in_head);
    const Accepts accepts(request.accepts);
    Progress silent;
    Scheduler scheduler(clock, silent);
    const Context context{request, plan, accepts, result, silent, clock, scheduler, budget};
    KernelRun run(context, plan.kernels.at(0), std::make_unique<FakeTarget>(*this));
    run.verify();
    run.begin_timing();
    scheduler.finish();
    run.finish();
    accepts.apply_to(result);
    CHECK(budget.cells_to_come == 0);
    return report::exit_code_of(result);
  }
  [[nodiscard]] const report::CheckResult& line(Check check) const {
    const auto& lines = result.kernels.at(0).checks;
    return *std::ranges::find(lines, name_of(check), &report::CheckResult::check);
  }
  void fail_smoke() { verification.outcomes[0].failure = {"gives wrong values"}; }
};

TEST_CASE_FIXTURE(Gated, "a cell out of reach is skipped only by base's config, in a plain run") {
  const std::string skipping = "k: {file: k.py, skip_unchanged: true}";
  unchanged = {0};
  slowdown = 2;
  SUBCASE("by both") {
    CHECK(exit_code(skipping, skipping) == 1);
    CHECK(result.cells.at(0).verdict == Speed::untimed);
    CHECK(result.cells.at(0).notes ==
          std::vector<std::string>{"not timed, since its code is the same"});
    CHECK(result.cells.at(1).verdict == Speed::slower);
  }
  SUBCASE("by head alone") {
    CHECK(exit_code("k: {file: k.py}", skipping) == 1);
    CHECK(result.cells.at(0).verdict == Speed::slower);
    CHECK(result.cells.at(0).unchanged == "its code is the same");
  }
  SUBCASE("in a run of everything") {
    request.ignore_paths = true;
    CHECK(exit_code(skipping, skipping) == 1);
    CHECK(result.cells.at(0).verdict == Speed::slower);
    CHECK(result.cells.at(0).unchanged.empty());
  }
}

TEST_CASE_FIXTURE(Gated, "cells that are known only after the build are timed") {
  checks = {Check::build, Check::smoke, Check::fresh_inputs, Check::speed};
  CHECK(exit_code() == kExitPass);
  REQUIRE(result.cells.size() == 2);
  CHECK(result.cells[1].case_name == "two");
  CHECK(result.cells[1].verdict == Speed::same);
  CHECK_FALSE(result.cells[1].memory);
  CHECK(result.kernels.at(0).checks.size() == 4);
  CHECK(line(Check::fresh_inputs).status == Status::pass);
  CHECK(line(Check::fresh_inputs).trials == 14);
}

TEST_CASE_FIXTURE(Gated, "a slowdown that goes when both sides are aligned does not fail") {
  cells.pop_back();
  slowdown = 1.5;
  aligned_slowdown = 1;
  CHECK(exit_code() == kExitPass);
  CHECK(result.cells.at(0).verdict == Speed::same);
  CHECK(result.cells[0].timing.value().speedup == doctest::Approx(1));
  CHECK(result.cells[0].notes.at(0).starts_with("as built, head's time is +50"));
}

TEST_CASE_FIXTURE(Gated, "a slowdown stands unless the aligned builds show that it goes") {
  cells.pop_back();
  slowdown = 1.5;
  SUBCASE("they are slower too") { aligned_slowdown = 1.1; }
  SUBCASE("one fails") { aligned_build_fails = true; }
  CHECK(exit_code() == kExitFail);
  CHECK(result.cells.at(0).timing.value().speedup == doctest::Approx(1 / 1.5));
  CHECK(result.cells[0].notes.size() == 1);
}

TEST_CASE_FIXTURE(Gated, "a native kernel that base cannot build is new only with the config") {
  const std::string native = "k: {library: k.so, build: make, inputs: {x: [4]}}";
  base_builds = false;
  SUBCASE("base has no config") {
    one_config = true;
    CHECK(exit_code(native, native) == kExitPass);
    CHECK(result.kernels.at(0).presence == report::Presence::added);
  }
  SUBCASE("base has one") { CHECK(exit_code(native, native) == kExitNoVerdict); }
}

TEST_CASE_FIXTURE(Gated, "a cell that is not to be timed says why") {
  cells[0].untimed_because = "nothing reaches it";
  CHECK(exit_code() == kExitPass);
  CHECK(result.cells.at(0).verdict == Speed::untimed);
  CHECK(result.cells[0].notes == std::vector<std::string>{"nothing reaches it"});
  CHECK(judged.size() == 1);
}

TEST_CASE_FIXTURE(Gated, "a slower head fails, and only a timed run replays it") {
  slowdown = 2;
  cells[0].has_profile = true;
  CHECK(exit_code() == kExitFail);
  REQUIRE(result.failures.size() == 2);
  CHECK(result.failures[0].check == "speed");
  CHECK(result.failures[0].replay.starts_with("kernelgate check"));
  CHECK(result.cells.at(0).head_profile);
  CHECK_FALSE(result.cells.at(1).head_profile);
}

TEST_CASE_FIXTURE(Gated, "a head that still looks slower when time is up gets no verdict") {
  slowdown = 1.05;
  swing = 0.08;
  budget.total = 1;
  SUBCASE("by itself") { CHECK(exit_code() == kExitNoVerdict); }
  SUBCASE("unless it is meant") {
    request.accepts = {"k:speed"};
    CHECK(exit_code() == kExitPass);
  }
  CHECK(line(Check::speed).status == Status::skipped);
  CHECK(line(Check::speed).summary.starts_with("head looks slower"));
}

TEST_CASE_FIXTURE(Gated, "a heavier head fails, and is timed all the same") {
  peak.head *= 2;
  CHECK(exit_code() == kExitFail);
  CHECK(line(Check::peak_memory).status == Status::fail);
  CHECK(result.cells.at(1).verdict == Speed::same);
}

TEST_CASE_FIXTURE(Gated, "a wrong head is not timed") {
  SUBCASE("in its plain form") { fail_smoke(); }
  SUBCASE("once compiled") {
    cells[0].compiled = true;
    compiled_verification.outcomes = {{.failure = harness::Failure{"gives wrong values"}}};
  }
  CHECK(exit_code() == kExitFail);
  CHECK(result.failures.at(0).replay.starts_with("kernelgate verify"));
  CHECK(judged.empty());
}

TEST_CASE_FIXTURE(Gated, "results that differ on purpose are timed, and not judged") {
  fail_smoke();
  request.accepts = {"k:smoke"};
  CHECK(exit_code() == kExitPass);
  CHECK(judged == std::vector{false, false});
}

TEST_CASE_FIXTURE(Gated, "a wrong result under the clock ends the kernel's timing") {
  wrong_when_timed = true;
  CHECK(exit_code() == kExitFail);
  CHECK(result.failures.at(0).check == "fresh_inputs");
  CHECK(result.failures[0].replay.starts_with("kernelgate check"));
  CHECK(judged.size() == 1);
}

TEST_CASE_FIXTURE(Gated, "checks that prove nothing give no verdict") {
  verification = {.unproven = "no trial was conclusive"};
  CHECK(exit_code() == kExitNoVerdict);
  REQUIRE(result.errors.size() == 1);
  CHECK(result.errors[0].check == "smoke");
  CHECK(result.errors[0].side == "base");
  CHECK(line(Check::smoke).status == Status::skipped);
  CHECK(judged.empty());
}

TEST_CASE_FIXTURE(Gated, "timing vouches for fresh inputs only where it saw them") {
  SUBCASE("the inputs cannot vary") { scrutiny = {false, 7}; }
  SUBCASE("no timed call was conclusive") { scrutiny = {true, 0}; }
  CHECK(exit_code() == kExitPass);
  CHECK(line(Check::fresh_inputs).status == Status::skipped);
  CHECK(result.cells.at(0).notes.empty() == scrutiny.inputs_vary);
}

TEST_CASE_FIXTURE(Gated, "a broken base gives no verdict, and cannot hide a broken head") {
  broken.base = true;
  SUBCASE("head runs") { CHECK(exit_code() == kExitNoVerdict); }
  SUBCASE("head runs, and mends it") {
    request.accepts = {"k:smoke"};
    CHECK(exit_code() == kExitPass);
  }
  SUBCASE("head does not run") {
    broken.head = true;
    CHECK(exit_code() == kExitFail);
  }
  CHECK(judged.empty());
}

TEST_CASE_FIXTURE(Gated, "sides that fail alike give no verdict, and no advice to accept") {
  SUBCASE("to load") { breaks_at = Step::load; }
  SUBCASE("to run") { breaks_at = Step::call; }
  SUBCASE("to compile") { breaks_at = Step::compile; }
  cells = {{.name = {"one"}, .compiled = true}};
  broken = {true, true};
  trouble = {"cannot open /x/base/data", "cannot open /x/head/data"};
  CHECK(exit_code() == kExitNoVerdict);
  REQUIRE(result.errors.size() == 1);
  CHECK(result.errors[0].side == "both");
  CHECK_FALSE(report::can_accept_error(result.errors[0]));

  result = {};
  request.accepts = {"*:*"};
  CHECK(exit_code() == kExitPass);

  result = {};
  request.accepts = {};
  trouble.head = "has a slip of its own";
  CHECK(exit_code() == kExitFail);
}

TEST_CASE("two builds fail alike only for the same reason") {
  const auto build = [](const char* log) {
    return Fault(Fault::Kind::died, Side::base, "exited with 2", log);
  };
  CHECK(
      are_alike(build("k.c:1: error: no cuda.h\nStop."), build("k.c:3: error: no cuda.h\nStop.")));
  CHECK_FALSE(
      are_alike(build("k.c:1: error: no cuda.h\nStop."), build("k.c:1: error: no ;\nStop.")));
}

TEST_CASE_FIXTURE(Gated, "trouble that is no side's gives no verdict, whatever is accepted") {
  const auto kill = [] { throw Fault(Fault::Kind::killed, Side::base, "was killed by SIGKILL"); };
  const auto surprise = [] { throw std::runtime_error("the disk is full"); };
  SUBCASE("a worker is killed") { on_verify = kill; }
  SUBCASE("a worker is killed while it is timed") { on_round = kill; }
  SUBCASE("the gate has trouble") { on_verify = surprise; }
  SUBCASE("the gate has trouble while timing") { on_round = surprise; }
  request.accepts = {"*:*"};
  CHECK(exit_code() == kExitNoVerdict);
  CHECK(result.errors.at(0).side.empty());
  CHECK(result.errors[0].kernel == "k");
  CHECK(result.cells.size() == 2);
  CHECK(line(Check::build).status == Status::pass);
  CHECK(line(Check::smoke).status == Status::skipped);
}

TEST_CASE_FIXTURE(Gated, "an interpreter that cannot start is head's failure if head chose it") {
  on_verify = [] { throw Fault(Fault::Kind::no_worker, Side::head, "could not start"); };
  SUBCASE("it did") {
    CHECK(exit_code("k: {file: k.py}", "k: {file: k.py, python: p}") == kExitFail);
  }
  SUBCASE("it did not") { CHECK(exit_code() == kExitNoVerdict); }
}

TEST_CASE_FIXTURE(Gated, "bad usage that shows late loses no failure") {
  misconfigured = true;
  result.failures = {{.kernel = "earlier", .check = "smoke"}};
  CHECK(exit_code() == kExitFail);
  CHECK(result.errors.at(0).message == "kernel k has no inputs");
}

TEST_CASE_FIXTURE(Gated, "a new kernel is verified alone") {
  CHECK(exit_code("other: {file: o.py}") == kExitPass);
  CHECK(line(Check::smoke).status == Status::pass);
  CHECK(judged.empty());
}

TEST_CASE_FIXTURE(Gated, "a kernel cannot pass by leaving the config") {
  CHECK(exit_code("k: {file: k.py}", "other: {file: o.py}") == kExitFail);
}

TEST_CASE_FIXTURE(Gated, "a config that cannot be run is bad usage") {
  misconfigured = true;
  CHECK_THROWS_WITH_AS(exit_code(), "kernel k has no inputs", UsageError);
}

TEST_CASE_FIXTURE(Gated, "on a GPU the device's time judges, and a dearer launch passes") {
  host_work_ns = 50e3;
  slowdown = 0.99;
  CHECK(exit_code() == 0);
  const report::Timing& timing = result.cells.at(0).timing.value();
  CHECK(timing.clock == "device");
  CHECK(timing.head_ns == doctest::Approx(0.99e6));
  CHECK(timing.head_host_ns.value() == doctest::Approx(1.04e6));
}

TEST_CASE_FIXTURE(Gated, "work that moves to the host is slower by its latency") {
  host_work_ns = 2e6;
  slowdown = 0.5;
  CHECK(exit_code() == 1);
  const report::Timing& timing = result.cells.at(0).timing.value();
  CHECK(result.cells[0].verdict == Speed::slower);
  CHECK(timing.clock == "latency");
  CHECK(timing.speedup == doctest::Approx(0.4));
  CHECK(timing.head_device_ns.value() == doctest::Approx(0.5e6));
}

TEST_CASE_FIXTURE(Gated, "a new wait fails, unless head is faster by both clocks") {
  host_work_ns = 0;
  waits = true;
  SUBCASE("it is not") { CHECK(exit_code() == 1); }
  SUBCASE("it is") {
    slowdown = 0.5;
    CHECK(exit_code() == 0);
  }
}

}  // namespace
}  // namespace kg::run
