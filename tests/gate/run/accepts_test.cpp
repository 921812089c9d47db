#include "gate/run/accepts.hpp"

#include <doctest/doctest.h>

#include "gate/report/accept_labels.hpp"
#include "gate/run/labels.hpp"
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

TEST_CASE("a label accepts what it names, and one that names nothing here is only remarked on") {
  Request request{.accept_labels = {"kernelgate:accept:k:speed", "KG:ops:norm:smoke",
                                    "kg:elsewhere:speed", "kernelgate:accept:k:sped", "kg:k"}};
  const std::vector<report::Warning> warnings = take_labels(request, {"k", "ops:norm"});
  CHECK(request.accepts == std::vector<std::string>{"k:speed", "ops:norm:smoke"});
  CHECK(request.accepts_source == "labels");
  REQUIRE(warnings.size() == 3);
  CHECK(warnings[1].cause.find("\"speed\"") != std::string::npos);
}

TEST_CASE("the suggested label fits a forge, covers its failure, and is as narrow as it can be") {
  CHECK(report::accept_label("attention", "speed") == "kernelgate:accept:attention:speed");
  CHECK(report::accept_label("a,b", "speed") == "kernelgate:accept:*:speed");
  CHECK(report::accept_label("", "") == report::kAcceptLabel);
  for (std::size_t length = 1; length < 70; ++length) {
    const std::string kernel(length, 'k');
    Request request{.accept_labels = {report::accept_label(kernel, "hidden_distributions")}};
    CHECK(request.accept_labels[0].size() <= 50);
    CHECK(take_labels(request, {kernel}).empty());
    const Accepts accepts(request.accepts);
    CHECK(accepts.covers(kernel, "hidden_distributions"));
    CHECK_FALSE(accepts.covers("other", "smoke"));
    if (length <= 26) CHECK_FALSE(accepts.covers(kernel, "smoke"));
  }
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
