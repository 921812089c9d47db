#include <cfenv>

#include "harness/verify/checks/checks.hpp"
#include "tests/harness/verify/fakes.hpp"

namespace kg::harness::fakes {
namespace {

struct FakeSanitizers : Sanitized {
  using Reports = std::function<const char*(std::int64_t length)>;

  std::optional<std::string> obstacle(Side side) override {
    is_built[side] = true;
    return obstacles[side];
  }
  Run call(Side side, const Inputs& inputs) override {
    const char* kind = reports[side] ? reports[side](inputs.sizes.at("n")) : nullptr;
    if (kind == nullptr) return {};
    return Run{{{kind, "its stack"}}};
  }

  PerSide<Reports> reports;
  PerSide<std::optional<std::string>> obstacles;
  PerSide<bool> is_built{false, false};
};

struct Library : Bench {
  Library() { workload = {.dims = {{"n", 1000}}, .inputs = {tensor_spec("x", {"n"})}}; }

  /// The check's summary, or its failure.
  std::string run(Check check, std::string (*function)(TrialRunner&)) {
    const Sides sides{.head = head_side,
                      .base = &base_side,
                      .reference = base_side,
                      .has_guard_pages = true,
                      .sanitized = &sanitizers};
    TrialRunner trials(verifier(), sides, {verifier().working_sizes}, check, record);
    try {
      return function(trials);
    } catch (const Failure& failure) {
      return "FAILS: " + failure.message + " " + failure.log_tail;
    }
  }
  std::string sanitize() { return run(Check::sanitizers, checks::sanitizers); }

  FakeSanitizers sanitizers;
  Record record;
};

/// One integer, worked out from the values of x.
Kernel reducing(const std::function<std::ptrdiff_t(const std::vector<double>&)>& answer) {
  return [answer](const Call& call) {
    return giving(tensor_of(DType::int64, {}, {static_cast<double>(answer(values_of(call.x())))}));
  };
}

/// Where the first greatest number is, or `none`.
std::ptrdiff_t greatest_number(const std::vector<double>& x, std::ptrdiff_t none) {
  double most = -HUGE_VAL;
  for (std::ptrdiff_t at = 0; at < std::ssize(x); ++at) {
    if (x[at] <= most || std::isnan(x[at])) continue;
    most = x[at];
    none = at;
  }
  return none;
}

TEST_CASE_FIXTURE(Library, "on NaNs a library may pick another position, but not one outside") {
  const auto outcome = [&] { return run(Check::special_values, checks::special_values); };
  std::ptrdiff_t first = 0;
  SUBCASE("counted from 0") {}
  SUBCASE("counted from 1") { first = 1; }
  base = reducing([&](const auto& x) { return std::ranges::max_element(x) - x.begin() + first; });
  head = reducing([&](const auto& x) { return greatest_number(x, -1) + first; });
  CHECK_FALSE(outcome().starts_with("FAILS"));
  CHECK(record.notes.size() == 1);
  head = reducing(
      [&](const auto& x) { return std::ranges::find(x, std::ranges::max(x)) - x.begin() + first; });
  CHECK(outcome().starts_with("FAILS: gives a position outside `x`"));
}

TEST_CASE_FIXTURE(Library, "a count is no position") {
  base = reducing([](const auto& x) {
    return std::ranges::count_if(x, [](double value) { return value > 1; });
  });
  head = reducing([](const auto& x) {
    if (std::ranges::any_of(x, [](double value) { return std::isnan(value); }))
      return std::ptrdiff_t{-1};
    return std::ranges::count_if(x, [](double value) { return value > 1; });
  });
  CHECK_FALSE(run(Check::special_values, checks::special_values).starts_with("FAILS"));
  CHECK(record.notes.size() == 1);
}

TEST_CASE_FIXTURE(Library, "a library may refuse NaNs, but not reach outside its memory on them") {
  const auto ending_by = [&](const char* signal) {
    head = [signal](const Call& call) {
      if (std::isnan(values_of(call.x()).front()))
        throw Fault(Fault::Kind::died, Side::head, std::string("was killed by ") + signal);
      return kDoubles(call);
    };
    return run(Check::special_values, checks::special_values);
  };
  CHECK_FALSE(ending_by("SIGABRT").starts_with("FAILS"));
  CHECK(ending_by("SIGSEGV").starts_with("FAILS: was killed by SIGSEGV"));
  base = [&](const Call& call) { return head(call); };
  CHECK_FALSE(ending_by("SIGSEGV").starts_with("FAILS"));
}

TEST_CASE_FIXTURE(Library, "a library meets every short length and remainder, at both guards") {
  std::map<Guard, std::set<std::int64_t>> shorts;
  std::map<Guard, std::set<std::int64_t>> remainders;
  head = [&](const Call& call) {
    const std::int64_t length = call.inputs.sizes.at("n");
    if (length <= 129) shorts[call.inputs.guard].insert(length);
    if (length > 900) remainders[call.inputs.guard].insert(length % 64);
    return kDoubles(call);
  };
  run(Check::edge_cases, checks::edge_cases);
  for (const Guard guard : {Guard::at_start, Guard::at_end}) {
    CHECK(shorts[guard].size() == 129);
    CHECK(remainders[guard].size() == 64);
  }
}

TEST_CASE_FIXTURE(Library, "a sanitizer's report fails head, unless base has its like") {
  CHECK(sanitize().starts_with("built again"));
  CHECK_FALSE(sanitizers.is_built.base);

  sanitizers.reports.head = [](std::int64_t length) { return length == 5 ? "overflow" : nullptr; };
  CHECK(sanitize() == "FAILS: is reported by a sanitizer, and base is not: overflow its stack");
  sanitizers.reports.base = [](std::int64_t) { return "shift"; };
  CHECK(sanitize().starts_with("FAILS"));
  sanitizers.reports.base = [](std::int64_t length) { return length == 9 ? "overflow" : nullptr; };
  CHECK(sanitize().starts_with("built again"));
  CHECK(record.notes.at(0).ends_with("base has one too: overflow"));

  sanitizers.obstacles.head = "there is no runtime";
  CHECK(sanitize() == "not run, since there is no runtime");
}

/// `work` of x in float32, rounded as the call asks.
Kernel in_float32(const std::function<std::vector<double>(const std::vector<double>&)>& work) {
  return [work](const Call& call) {
    if (call.inputs.dtype == DType::float64) throw std::invalid_argument("no float64");
    const std::vector<double> values = values_of(call.x());
    std::fesetround(std::array{FE_TONEAREST, FE_UPWARD, FE_DOWNWARD}.at(
        static_cast<std::size_t>(call.inputs.rounding)));
    const std::vector<double> results = work(values);
    std::fesetround(FE_TONEAREST);
    return giving(tensor_of(DType::float32, {std::ssize(results)}, results));
  };
}

template <typename Sum>
Kernel sum_of_squares(std::size_t dropped = 0) {
  return in_float32([dropped](const std::vector<double>& values) {
    volatile Sum sum = 0;
    for (const double value : std::span(values).subspan(dropped)) {
      sum = sum + static_cast<Sum>(value * value);
    }
    return std::vector{static_cast<double>(sum)};
  });
}

TEST_CASE_FIXTURE(Library, "a base with no float64 is not the standard for its own rounding") {
  base = sum_of_squares<float>();
  const auto ruling = [&](const Distribution& values) {
    const Inputs given =
        verifier().maker.make({.sizes = {{"n", 1 << 18}}, .seed = 3, .distributions = {values}});
    const Outcome expected = base_side.call(given);
    const Outcome actual = head_side.call(given);
    REQUIRE_FALSE(verifier().judge.close(given, expected, actual));
    return verifier().judge.rule(given, expected, actual);
  };
  head = sum_of_squares<double>();
  CHECK(ruling({}).agrees());
  CHECK(ruling({.offset = 1000}).agrees());
  head = sum_of_squares<double>(1 << 10);
  CHECK(ruling({}).is_wrong());
}

TEST_CASE_FIXTURE(Library, "rounding to whole numbers earns no allowance for sums") {
  const auto on_a_grid = [](double (*whole)(double)) {
    return in_float32([whole](std::vector<double> values) {
      for (double& value : values) value = whole(value * 4096) / 4096;
      return values;
    });
  };
  base = on_a_grid(std::nearbyint);
  head = on_a_grid(std::trunc);
  CHECK(rule().is_wrong());
}

}  // namespace
}  // namespace kg::harness::fakes
