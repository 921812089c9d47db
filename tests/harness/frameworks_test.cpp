#include "harness/targets/kernel/frameworks.hpp"

#include <doctest/doctest.h>

namespace kg::harness {
namespace {

bool gives(const WrittenFor& base, const WrittenFor& head, PerSide<Framework> expected,
           const RunSettings& settings = {}) {
  const PerSide<Framework> chosen = frameworks_for({base, head}, settings);
  return chosen.base == expected.base && chosen.head == expected.head;
}

TEST_CASE("head gets what base gets, unless it declares otherwise") {
  using enum Framework;
  CHECK(gives({}, {}, {torch, torch}));
  CHECK(gives({.given = numpy}, {.given = numpy}, {numpy, numpy}));
  CHECK(gives({.declared = numpy, .suggested = torch}, {.suggested = torch}, {numpy, numpy}));
  CHECK(gives({.suggested = numpy}, {}, {numpy, numpy}));
  CHECK(gives({}, {.suggested = numpy}, {torch, torch}));
  CHECK(gives({}, {.declared = numpy}, {numpy, numpy}));
  CHECK(gives({.suggested = torch}, {.declared = numpy}, {torch, numpy}));
  CHECK(gives({.suggested = numpy}, {}, {torch, torch}, {.backward = true}));
}

TEST_CASE("a dtype that NumPy lacks is found however deep it lies") {
  const InputSpec scales{"scales", TensorSpec{.dtype = DType::float8_e5m2}};
  const Workload nested{.inputs = {{"parts", InputGroup{.items = {scales}}}}};
  CHECK(needs_torch(nested, DType::float32, Runtime::pytorch_eager) == "the dtype float8_e5m2");
  CHECK(needs_torch({}, DType::float32, Runtime::torch_compile) == "the runtime torch_compile");
  CHECK_FALSE(needs_torch({}, DType::float16, Runtime::pytorch_eager));
}

}  // namespace
}  // namespace kg::harness
