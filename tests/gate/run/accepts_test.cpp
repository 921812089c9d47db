#include "gate/run/accepts.hpp"

#include <doctest/doctest.h>

#include "gate/support/errors.hpp"

namespace kg::run {
namespace {

Accepts accepting(const char* pattern) { return Accepts(std::vector<std::string>{pattern}); }

TEST_CASE("an accept covers what it names and no more") {
  CHECK(accepting("k:speed").covers("k", "speed"));
  CHECK_FALSE(accepting("k:speed").covers("k", "smoke"));
  CHECK_FALSE(accepting("k:speed").covers("other", "speed"));
  CHECK(accepting("*:speed").covers("other", "speed"));
  CHECK(accepting("k:*").covers("k", "smoke"));
}

TEST_CASE("an accept that could cover nothing is refused") {
  for (const char* pattern : {"speed", ":speed", "k:", "k:sped"}) {
    CHECK_THROWS_AS(accepting(pattern), UsageError);
  }
  CHECK_THROWS_AS(accepting("kk:speed").require_known({"k"}), UsageError);
  CHECK_NOTHROW(accepting("*:speed").require_known({"k"}));
}

TEST_CASE("of errors, only base's can be accepted") {
  report::Report report;
  report.failures = {{.kernel = "k", .check = "smoke", .side = "head"}};
  for (const char* side : {"base", "head", ""}) {
    report.errors.push_back({.kernel = "k", .check = "smoke", .side = side});
  }
  accepting("*:*").apply_to(report);
  CHECK(report.failures.empty());
  CHECK(report.errors.size() == 2);
  CHECK(report.accepted.at(1).side == "base");
}

TEST_CASE("a kernel's standing follows from its own failures of results") {
  const auto after = [](const char* kernel, const char* check, const char* accept) {
    const report::Report report{.failures = {{.kernel = kernel, .check = check}}};
    const Standing standing = accepting(accept).standing_of("k", report);
    return std::pair(standing.is_wrong, standing.differs_on_purpose);
  };
  CHECK(after("k", "smoke", "k:build") == std::pair(true, false));
  CHECK(after("k", "smoke", "k:smoke") == std::pair(false, true));
  CHECK(after("k", "edge_cases", "k:*") == std::pair(false, false));
  CHECK(after("k", "peak_memory", "k:build") == std::pair(false, false));
  CHECK(after("other", "smoke", "k:build") == std::pair(false, false));
}

}  // namespace
}  // namespace kg::run
