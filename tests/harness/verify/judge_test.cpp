#include <rapidcheck.h>

#include <numeric>

#include "harness/verify/timed_judge.hpp"
#include "tests/harness/verify/fakes.hpp"

namespace kg::harness::fakes {
namespace {

double rounded(DType dtype, double value) {
  return values_of(tensor_of(dtype, {1}, {value})).front();
}

Kernel refusing_float64(const Kernel& kernel) {
  return [kernel](const Call& call) {
    if (call.inputs.dtype == DType::float64) throw std::invalid_argument("no float64");
    return kernel(call);
  };
}

/// Each row's codes, from `code(value, largest size in the row)`.
Kernel quantiser(const std::function<float(float, float)>& code) {
  return [code](const Call& call) {
    std::vector<double> values = values_of(call.x());
    const auto width = static_cast<std::size_t>(call.x().shape.back());
    for (std::size_t start = 0; start < values.size(); start += width) {
      const std::span row = std::span(values).subspan(start, width);
      double peak = 1e-8;
      for (const double value : row) peak = std::max(peak, std::abs(value));
      for (double& value : row) value = code(static_cast<float>(value), static_cast<float>(peak));
    }
    return giving(tensor_of(DType::int8, call.x().shape, values));
  };
}

/// Column sums that round after each addend, in an order that no seed fixes.
Kernel atomic_sums(Random& order) {
  return [&order](const Call& call) {
    const std::vector<double> values = values_of(call.x());
    std::vector<std::size_t> rows(values.size() / 32);
    std::iota(rows.begin(), rows.end(), 0);
    order.shuffle(rows);
    std::vector<double> sums(32);
    for (const std::size_t row : rows) {
      for (std::size_t at = 0; at < 32; ++at) sums[at] += values[row * 32 + at];
      sums = values_of(tensor_of(call.inputs.dtype, {32}, sums));
    }
    return giving(tensor_of(call.inputs.dtype, {32}, sums));
  };
}

TEST_CASE("a ruling is inconclusive until something shows otherwise") {
  CHECK_FALSE(Ruling{}.agrees());
  CHECK_FALSE(Ruling{}.is_wrong());
}

TEST_CASE_FIXTURE(Bench, "within the tolerance the reference is asked nothing more") {
  head = elementwise([](double value) { return 2.00001 * value; });
  CHECK(rule().agrees());
  CHECK(other_side.calls == 0);
  head = elementwise([](double value) { return 2.001 * value; });
  CHECK(rule().message == "gives wrong values in output");
}

TEST_CASE_FIXTURE(Bench, "a head that is more precise than the reference agrees") {
  base = [](const Call& call) {
    return elementwise([&](double value) { return rounded(call.inputs.dtype, value + 1e5) - 1e5; })(
        call);
  };
  head = elementwise([](double value) { return value; });
  CHECK(rule().agrees());
  head = elementwise([](double value) { return value + 0.05; });
  CHECK(rule().is_wrong());
}

TEST_CASE_FIXTURE(Bench, "ill-conditioned inputs are allowed for where base refuses float64") {
  base = refusing_float64(elementwise([](double value) { return std::sin(1e4 * value); }));
  head = elementwise([](double value) { return std::sin(1e4F * static_cast<float>(value)); });
  CHECK(rule().agrees());
  head = elementwise([](double value) { return std::sin(1.0001e4 * value); });
  CHECK(rule().is_wrong());
}

TEST_CASE_FIXTURE(Bench, "a reference that turns NaN under a nudge excuses nothing") {
  base = elementwise([](double value) { return std::acos(value / 0.75) + 1; });
  head = elementwise([](double) { return 0; });
  CHECK(rule({.family = Family::constant, .scale = 0.75}).is_wrong());
}

TEST_CASE_FIXTURE(Bench, "where honest answers lie anywhere, there is no verdict") {
  base = elementwise([](double value) { return std::sin(1e9 * value); });
  head = elementwise([](double) { return 0; });
  workload.inputs = {tensor_spec("x", {"2", "48"})};
  CHECK_FALSE(rule().agrees());
  CHECK_FALSE(rule().is_wrong());
  head = [](const Call& call) {
    return elementwise([](double value) { return std::sin(1.0000001e9 * value); })(call);
  };
  CHECK(verify().unproven.has_value());
}

TEST_CASE_FIXTURE(Bench, "a kernel that returns nothing and writes nothing is not proven") {
  base = head = [](const Call&) {
    return Outcome{.outputs = {{.form = Output::Form::plain, .text = "None"}}};
  };
  CHECK(verify().unproven.has_value());
}

TEST_CASE("exact halves in a quantiser may round either way, under any seed") {
  CHECK(rc::check([](std::uint64_t seed) {
    Bench bench;
    bench.dtype = DType::bfloat16;
    bench.base = refusing_float64(
        quantiser([](float x, float peak) { return std::nearbyint(x / (peak / 127)); }));
    bench.head = quantiser([](float x, float peak) { return std::round(x * (127 / peak)); });
    const Inputs inputs = bench.inputs({.family = Family::whole_numbers, .strength = 0.1}, seed);
    const Outcome expected = bench.base_side.call(inputs);
    RC_ASSERT(
        !bench.verifier().judge.rule(inputs, expected, bench.head_side.call(inputs)).is_wrong());
    bench.head = quantiser([](float x, float peak) { return std::trunc(x * (127 / peak)); });
    RC_ASSERT(bench.rule().is_wrong());
  }));
}

TEST_CASE_FIXTURE(Bench, "equal scores at zero may pick any winner") {
  const auto winners_payload = [](bool last) -> Kernel {
    return [last](const Call& call) {
      std::vector<double> scores = values_of(call.x());
      std::size_t best = 0;
      for (std::size_t at = 0; at < scores.size(); ++at) {
        if (scores[at] > scores[best] || (last && scores[at] == scores[best])) best = at;
      }
      return giving(generate(call.inputs.dtype, {64}, {}, {}, best));
    };
  };
  base = winners_payload(false);
  head = winners_payload(true);
  CHECK(rule().agrees());
  CHECK_FALSE(rule({.family = Family::constant, .scale = 0}).is_wrong());
}

TEST_CASE_FIXTURE(Bench, "16-bit atomics are not randomness, however tight the tolerance") {
  Random order(1);
  dtype = DType::bfloat16;
  workload.inputs = {tensor_spec("x", {"512", "32"})};
  settings.tolerances[dtype] = {1e-9, 1e-9};
  base = head = atomic_sums(order);
  CHECK(rule().agrees());
  CHECK_FALSE(verifier().judge.traits.random);
  head = [&](const Call& call) { return giving(reversed(*base(call).outputs[0].tensor)); };
  CHECK(rule().is_wrong());
}

TEST_CASE_FIXTURE(Bench, "a mask's filler is found by behaviour, and hides no error beside it") {
  const auto masked = [](double factor) {
    return elementwise([factor](double value) { return value < 0 ? -500 : factor * value; });
  };
  base = masked(1);
  head = masked(1.001);
  CHECK(rule().is_wrong());
}

TEST_CASE_FIXTURE(Bench, "a write to an input or past its end is wrong whatever the values") {
  head = [](const Call& call) {
    Outcome outcome = kDoubles(call);
    outcome.written.emplace(0, call.x());
    return outcome;
  };
  CHECK(rule().message == "changes its input `x`, which the reference leaves alone");
  head = [](const Call& call) {
    Outcome outcome = kDoubles(call);
    outcome.overran = 0;
    return outcome;
  };
  CHECK(rule().message == "writes past the end of `x`");
}

TEST_CASE_FIXTURE(Bench,
                  "timed calls learn from the reference's spread, and never from head's error") {
  base = elementwise([](double value) { return std::sin(1e3 * value); });
  const auto off_by = [](double error) {
    return elementwise([error](double value) { return std::sin(1e3 * value) + error; });
  };
  TimedJudge judge(verifier().judge);
  const auto timed = [&](std::uint64_t from) {
    const Inputs given = inputs({}, from);
    return judge.rule(given, base_side.call(given), head_side.call(given));
  };
  head = off_by(1e-4);
  for (std::uint64_t call = 0; call < 100; ++call) CHECK_FALSE(timed(call).is_wrong());
  CHECK(other_side.calls < 100);
  double error = 1e-4;
  for (std::uint64_t call = 0; error < 1 && !timed(call).is_wrong(); ++call)
    head = off_by(error *= 1.1);
  CHECK(error < 0.01);
}

}  // namespace
}  // namespace kg::harness::fakes
