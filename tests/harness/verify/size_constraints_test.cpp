#include <doctest/doctest.h>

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

}  // namespace
}  // namespace kg::harness
