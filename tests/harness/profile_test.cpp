#include <doctest/doctest.h>

#include "harness/targets/kernel/op_kinds.hpp"
#include "harness/targets/kernel/profile.hpp"

namespace kg::harness {
namespace {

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
