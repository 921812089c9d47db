#include <doctest/doctest.h>

#include "harness/sampling/pair_sample.hpp"
#include "harness/sampling/schedule.hpp"
#include "harness/targets/kernel/op_kinds.hpp"
#include "harness/targets/kernel/profile.hpp"
#include "harness/verify/size_space.hpp"

namespace kg::harness {
namespace {

TEST_CASE("sizes keep their constraints") {
  const SizeSpace space({{.name = "dim", .size = 64, .max = 256, .multiple_of = 8},
                         {.name = "block", .size = 16, .power_of_two = true}});
  CHECK(space.nearest("dim", 1) == 8);
  CHECK(space.nearest("dim", 61) == 64);
  CHECK(space.nearest("dim", 1025) == 256);
  CHECK(space.nearest("block", 29) == 32);
  CHECK(space.nearest("other", 0) == 1);
  CHECK(space.nearest("batch", 0) == 0);
  CHECK(space.halved({{"dim", 64}, {"block", 16}}, 4) == Sizes{{"dim", 32}, {"block", 16}});
  CHECK_FALSE(space.halved({{"dim", 8}, {"block", 4}}, 4));
}

TEST_CASE("a pair holds ten calls unless they are very slow") {
  for (const double ns : {5e3, 1e5, 1e6, 1e7, 1e8}) {
    const Schedule schedule = schedule_for(ns, 1000);
    CHECK(schedule.rounds * schedule.calls_per_block >= 10);
    CHECK(schedule.rounds % 2 == 0);
  }
  CHECK(schedule_for(1e10, 1000).rounds == 1);
  CHECK(schedule_for(5e3, 1 << 30).calls_per_block == 1);
}

TEST_CASE("a slow start is told from stray slow calls") {
  std::vector<double> ns(100, 1.0);
  ns[40] = ns[41] = 9;
  CHECK(calls_to_settle(ns) == 0);
  std::fill_n(ns.begin(), 30, 5.0);
  CHECK(calls_to_settle(ns) == 30);
}

TEST_CASE("time is charged only when it goes missing in every block") {
  const auto head_time_after = [](std::initializer_list<double> unexplained) {
    PairSample sample;
    for (const double ns : unexplained) sample.rounds.push_back({{{1e6}, 2e5}, {{1e6}, ns}});
    charge_hidden_time(sample);
    CHECK(sample.charged_ns.base == 0);
    return sample.rounds[0].head.ns[0];
  };
  CHECK(head_time_after({3.2e6, 3.2e6, 3.2e6, 9e6}) == 4e6);
  CHECK(head_time_after({9e6, 9e6, 9e6, 2e5}) == 1e6);
}

TEST_CASE("self time leaves out what an op calls, and the rest is Python's") {
  const auto ops = sum_events({{kCallEvent, 0, 100},
                               {"aten::matmul", 10, 60},
                               {"aten::mm", 15, 50, 0, false, 2000, {{10, 10}, {10, 10}}},
                               {"aten::exp", 200, 10}},
                              4);
  REQUIRE(ops.size() == 3);
  CHECK(ops[0].name == "aten::mm");
  CHECK(ops[0].bytes == 1200);
  CHECK(ops[1].kind == "python");
  CHECK(ops[1].self_ns == 40);
  CHECK(ops[2].self_ns == 10);
  CHECK(ops[2].total_ns == 60);
}

TEST_CASE("compiled graphs share a row, whatever their cache keys") {
  const auto ops = sum_events({{kCallEvent, 0, 100},
                               {"## Call CompiledFxGraph fq3x7 ##", 0, 40},
                               {"## Call CompiledFxGraph f9abc ##", 50, 40}},
                              4);
  CHECK(ops[0].name == "compiled graph");
  CHECK(ops[0].kind == "compiled");
  CHECK(ops[0].calls == 2);
}

TEST_CASE("an op's bound follows from its work and the machine's peaks") {
  const auto bound = [](double ns, double flops, double bytes) {
    return std::string(
        likely_bound({"op", "matmul", false, 1, ns, ns, flops, bytes}, {1e11, 1e10}));
  };
  CHECK(bound(2e6, 1e8, 1e5) == "compute");
  CHECK(bound(2e6, 1e6, 1e7) == "memory");
  CHECK(bound(5e3, 1e2, 1e2) == "overhead");
  CHECK(std::string(kind_of_op("aten::_softmax")) == "normalization");
  CHECK(std::string(kind_of_op("aten::add_")) == "elementwise");
}

}  // namespace
}  // namespace kg::harness
