#include "gate/support/units.hpp"

#include <doctest/doctest.h>

namespace kg {

TEST_CASE("terms are summed by their units") {
  const Units units{{"s", 1}, {"m", 60}, {"hour", 3600}};
  CHECK(total_in("1m30s", units) == 90);
  CHECK(total_in(" 2 Hours 0.5 m ", units) == 7230);
  CHECK(total_in("1_000s", units) == 1000);
  for (const char* bad : {"", "s", "30", "1m30", "-1s", "1m-1s", "1,5s", "1.2.3s", "inf s", "1d"}) {
    CAPTURE(bad);
    CHECK_FALSE(total_in(bad, units));
  }
}

TEST_CASE("only a comma before three digits groups them") {
  CHECK(without_digit_groups("1,250,000 k") == "1250000k");
  CHECK(without_digit_groups("3,38") == "3,38");
  CHECK(without_digit_groups("3,3812") == "3,3812");
}

}  // namespace kg
