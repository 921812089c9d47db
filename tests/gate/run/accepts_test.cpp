#include "gate/run/accepts.hpp"

#include <doctest/doctest.h>

#include "gate/report/accept_labels.hpp"
#include "gate/run/labels.hpp"
#include "gate/support/errors.hpp"

namespace kg::run {
namespace {

Accepts accepting(const char* pattern) { return Accepts(std::vector<std::string>{pattern}); }

TEST_CASE("an accept covers what it names and no more") {
  CHECK(accepting("k:speed").covers("k", "speed", {}));
  CHECK_FALSE(accepting("k:speed").covers("k", "smoke", {}));
  CHECK_FALSE(accepting("k:speed").covers("other", "speed", {}));
  CHECK(accepting("*:speed").covers("other", "speed", {}));
  CHECK(accepting("k:*").covers("k", "smoke", {}));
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

TEST_CASE("a part names a case, a subject or both") {
  const Part found{"test_a.py::test_sum[8]", "output.0"};
  for (const char* pattern : {"k:smoke", "k:smoke:test_a.py::test_sum[8]", "k:smoke:output.0",
                              "k:smoke:test_a.py::test_sum[8]/output.0", "k:*:test_a.py*"}) {
    CHECK(accepting(pattern).covers("k", "smoke", found));
    CHECK_NOTHROW(accepting(pattern).require_known({"k"}));
  }
  for (const char* pattern : {"k:smoke:test_a.py", "k:smoke:output.1", "k:speed:output.0",
                              "k:smoke:test_a.py::test_sum[8]/error"}) {
    CHECK_FALSE(accepting(pattern).covers("k", "smoke", found));
  }
  CHECK_FALSE(accepting("k:speed:BM_sum/8").covers("k", "speed", {"BM_sum/8/16"}));
}

TEST_CASE("the suggested label fits a forge, and covers its finding alone") {
  CHECK(report::accept_label({"attention", "speed"}) == "kernelgate:accept:attention:speed");
  CHECK(report::accept_label({}) == report::kAcceptLabel);
  for (std::size_t length = 1; length < 70; ++length) {
    const std::string kernel = std::string(length, 'k') + (length % 2 == 0 ? "" : ",");
    const std::string label =
        report::accept_label({.kernel = kernel, .check = "smoke", .part = "causal/output"});
    CHECK(label.size() <= 50);
    CHECK(label.find(',') == std::string::npos);
    Request request{.accept_labels = {label}};
    CHECK(take_labels(request, {kernel}).empty());
    const Accepts accepts(request.accepts);
    CHECK(accepts.covers(kernel, "smoke", {"causal", "output"}));
    CHECK_FALSE(accepts.covers(kernel, "smoke", {"causal", "error"}));
    CHECK_FALSE(accepts.covers("other", "smoke", {"causal", "output"}));
  }
}

}  // namespace
}  // namespace kg::run
