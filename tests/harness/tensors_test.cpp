#include <doctest/doctest.h>
#include <rapidcheck.h>

#include <cmath>

#include "harness/tensors/chunks.hpp"
#include "harness/tensors/compare.hpp"
#include "harness/tensors/generate.hpp"
#include "harness/tensors/nudge.hpp"
#include "harness/tensors/summary.hpp"

namespace kg::harness {
namespace {

const Bounds kFloat32{default_tolerance(DType::float32)};

Tensor normal(std::uint64_t seed, const Shape& shape = {4, 500}, double scale = 1) {
  return generate(DType::float32, shape, {.scale = scale}, {}, seed);
}

Tensor with(const Tensor& tensor, std::int64_t where, double value) {
  return mapped(tensor,
                [&](double old, std::int64_t index) { return index == where ? value : old; });
}

Tensor times(const Tensor& tensor, double factor) {
  return mapped(tensor, [&](double value, std::int64_t) { return value * factor; });
}

bool agree(const Tensor& actual, const Tensor& expected, const Bounds& bounds = kFloat32) {
  return !compare(actual, expected, bounds).mismatch;
}

double any_scale() { return std::pow(10, *rc::gen::inRange(-25, 25)); }

TEST_CASE("roundings pass and real errors fail, at any scale") {
  CHECK(rc::check([](std::uint64_t seed) {
    const Tensor expected = normal(seed, {4, 500}, any_scale());
    RC_ASSERT(agree(nudged(expected, {Nudge::By::size}), expected));
    RC_ASSERT(!agree(times(expected, 1.0002), expected));
    RC_ASSERT(!agree(times(expected, 0), expected));
  }));
}

TEST_CASE("one wrong element is found and named, wherever it is") {
  CHECK(rc::check([](std::uint64_t seed) {
    const double scale = any_scale();
    const std::int64_t where = *rc::gen::inRange(0, 3 * 5000);
    const Tensor expected = normal(seed, {3, 5000}, scale);
    const auto found = compare(with(expected, where, 9 * scale), expected, kFloat32).mismatch;
    RC_ASSERT(found.value_or(Mismatch{}).position == (Shape{where / 5000, where % 5000}));
  }));
}

TEST_CASE("the layout in memory makes no difference") {
  CHECK(rc::check([](std::uint64_t seed) {
    const Tensor expected = normal(seed, {4, 6});
    RC_ASSERT(identical(restrided(expected, {1, 4}), expected));
    RC_ASSERT(agree(restrided(expected, {12, 2}), restrided(expected, {1, 4})));
  }));
}

TEST_CASE("a tensor that several threads share is drawn, copied and compared whole") {
  constexpr std::int64_t kSize = (3 << 19) + 5;
  const Tensor large = normal(1, {kSize});
  CHECK(identical(clone(large), normal(1, {kSize})));
  CHECK(summarise(large).deviation == doctest::Approx(1).epsilon(0.02));
  const auto* values = reinterpret_cast<const float*>(large.data.get());
  CHECK(values[0] != values[1 << 19]);
  CHECK(values[1 << 19] != values[2 << 19]);
  for (const std::int64_t where : {std::int64_t{0}, kSize / 2, kSize - 1}) {
    CHECK_FALSE(identical(with(large, where, 9), large));
  }
}

TEST_CASE("infinities and NaNs match by position and sign") {
  const Tensor plain = normal(1);
  const Tensor near = nudged(plain, {Nudge::By::size});
  CHECK(agree(with(near, 7, -HUGE_VAL), with(plain, 7, -HUGE_VAL)));
  CHECK(agree(with(near, 7, NAN), with(plain, 7, NAN)));
  CHECK_FALSE(agree(with(near, 7, HUGE_VAL), with(plain, 7, -HUGE_VAL)));
  CHECK_FALSE(agree(with(near, 8, NAN), with(plain, 7, NAN)));
  CHECK_FALSE(agree(with(near, 7, NAN), plain));
  CHECK_FALSE(agree(near, with(plain, 7, NAN)));
}

TEST_CASE("a small batch item is held to its own scale") {
  const auto first_item_times = [](double factor) {
    return mapped(normal(1), [&](double value, std::int64_t index) {
      return index < 500 ? value * factor : value;
    });
  };
  Bounds by_item = kFloat32;
  by_item.batch = 4;
  CHECK(agree(first_item_times(0), first_item_times(1e-7)));
  CHECK_FALSE(agree(first_item_times(0), first_item_times(1e-7), by_item));
}

TEST_CASE("a mask's filler does not swamp the scale") {
  const auto masked = [](const Tensor& tensor) {
    return mapped(tensor,
                  [](double value, std::int64_t index) { return index % 2 == 0 ? -1e9 : value; });
  };
  Bounds bounds = kFloat32;
  bounds.filler = -1e9;
  CHECK_FALSE(agree(masked(times(normal(1), 2)), masked(normal(1)), bounds));
  CHECK_FALSE(agree(with(masked(normal(1)), 0, -1e4), masked(normal(1)), bounds));
  CHECK(agree(masked(nudged(normal(1), {})), masked(normal(1)), bounds));
}

TEST_CASE("a spread excuses a jump only where the reference itself jumps") {
  const Tensor expected = generate(DType::int64, {100}, {}, {.range = {{0, 10}}}, 1);
  Bounds bounds;
  widen(bounds.spread, expected, with(expected, 5, 11));
  CHECK(agree(with(expected, 5, 12), expected, bounds));
  CHECK(compare(with(expected, 5, 12), expected, bounds).doubtful == 1);
  CHECK_FALSE(agree(with(expected, 6, 12), expected, bounds));
}

TEST_CASE("an honest answer that is not finite widens nothing") {
  Bounds bounds = kFloat32;
  widen(bounds.spread, normal(1), times(normal(1), NAN));
  widen(bounds.spread, normal(1), times(normal(1), HUGE_VAL));
  CHECK_FALSE(agree(times(normal(1), 0), normal(1), bounds));
}

TEST_CASE("a tighter tolerance never lets more pass") {
  CHECK(rc::check([](std::uint64_t seed) {
    const Tensor expected = normal(seed);
    const Tensor actual = times(expected, 1 + std::pow(10, -*rc::gen::inRange(0, 8)));
    Bounds loose{{std::pow(10, -*rc::gen::inRange(0, 8)), std::pow(10, -*rc::gen::inRange(0, 8))}};
    widen(loose.spread, expected, nudged(expected, {Nudge::By::size}));
    Bounds tight = loose;
    tight.tolerance = {loose.tolerance.worst / 10, loose.tolerance.rms / 10};
    RC_ASSERT(agree(actual, expected, loose) || !agree(actual, expected, tight));
  }));
}

TEST_CASE("some nudge raises any value while it lowers any other") {
  CHECK(rc::check([](std::uint64_t seed) {
    const Tensor values =
        generate(DType::bfloat16, {300}, {.family = Family::whole_numbers}, {}, seed);
    const auto first = *rc::gen::inRange<std::size_t>(0, 300);
    const auto second = *rc::gen::distinctFrom(rc::gen::inRange<std::size_t>(0, 300), first);
    const auto values_of = [](const Tensor& tensor) {
      std::vector<double> all;
      for_each_value(tensor, [&](double value) { all.push_back(value); });
      return all;
    };
    const std::vector<double> before = values_of(values);
    RC_ASSERT(std::ranges::any_of(all_nudges(300), [&](const Nudge& nudge) {
      const std::vector<double> after = values_of(nudged(values, nudge, {}, 0, 1));
      return after[first] > before[first] && after[second] < before[second];
    }));
  }));
}

TEST_CASE("every distribution keeps a range's promise, after rounding too") {
  CHECK(rc::check([](std::uint64_t seed) {
    const DType dtype =
        *rc::gen::element(DType::float32, DType::bfloat16, DType::float16, DType::int32);
    const double low = *rc::gen::inRange(-20, 20) + (is_floating(dtype) ? 0.1 : 0);
    const ValueConstraints constraints{.range = {{low, low + *rc::gen::inRange(1, 50)}}};
    const Distribution distribution{
        static_cast<Family>(*rc::gen::inRange(0, static_cast<int>(Family::constant) + 1)),
        *rc::gen::element(0.0, 1.0, -1.0, 1e5), *rc::gen::element(0.0, 1000.0)};
    Tensor tensor = generate(dtype, {7, 33}, distribution, constraints, seed);
    if (is_floating(dtype) && seed % 2 == 0)
      tensor = nudged(tensor, {Nudge::By::position}, constraints, 0, 1);
    const Summary summary = summarise(tensor);
    RC_ASSERT(summary.not_finite == 0);
    RC_ASSERT(summary.least >= low);
    RC_ASSERT(summary.greatest < constraints.range.value_or(std::pair{0.0, 0.0}).second);
  }));
}

TEST_CASE("ordinary values are standard normal, and new for each seed") {
  const Summary summary = summarise(normal(1, {1 << 20}));
  CHECK(std::abs(summary.mean) < 0.01);
  CHECK(summary.deviation == doctest::Approx(1).epsilon(0.01));
  CHECK(summary.magnitude == doctest::Approx(0.798).epsilon(0.01));
  CHECK(identical(normal(1), normal(1)));
  CHECK_FALSE(agree(normal(1), normal(2)));
}

}  // namespace
}  // namespace kg::harness
