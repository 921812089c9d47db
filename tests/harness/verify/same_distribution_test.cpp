#include "harness/verify/same_distribution.hpp"

#include <rapidcheck.h>

#include "tests/harness/verify/fakes.hpp"

namespace kg::harness::fakes {
namespace {

std::vector<double> uniform_sample(Random& random, std::size_t count, double shift = 0) {
  std::vector<double> sample(count);
  for (double& value : sample) value = random.uniform() + shift;
  return sample;
}

Kernel dropout(std::uint64_t stream, double kept_times, bool reseeded = true) {
  return [=](const Call& call) {
    Random random((reseeded ? call.inputs.seed : 0) * 31 + stream);
    return elementwise(
        [&](double value) { return random.uniform() < 0.25 ? 0 : value * kept_times; })(call);
  };
}

/// One token for each row of logits, as the largest after Gumbel noise.
Kernel sampler(double temperature) {
  return [temperature](const Call& call) {
    Random random(call.inputs.seed);
    std::vector<double> scores = values_of(call.x());
    for (double& score : scores)
      score = score / temperature - std::log(-std::log(random.uniform()));
    const std::int64_t width = call.x().shape.back();
    std::vector<double> tokens;
    for (auto row = scores.begin(); row != scores.end(); row += width) {
      tokens.push_back(static_cast<double>(std::max_element(row, row + width) - row));
    }
    return giving(tensor_of(DType::int64, {std::ssize(tokens)}, tokens));
  };
}

TEST_CASE("two samples of one distribution never differ, and two apart always do") {
  CHECK(rc::check([](std::uint64_t seed) {
    Random random(seed);
    const auto count = *rc::gen::inRange<std::size_t>(16, 300);
    RC_ASSERT(!samples_differ(uniform_sample(random, count), uniform_sample(random, count), 0));
    RC_ASSERT(samples_differ(uniform_sample(random, count), uniform_sample(random, count, 1), 0));
    RC_ASSERT(samples_differ(uniform_sample(random, count, 1), uniform_sample(random, count), 0));
    RC_ASSERT(!samples_differ(uniform_sample(random, count), uniform_sample(random, count, 1), 2));
  }));
}

TEST_CASE("thirteen calls that do not overlap could be chance, and fourteen could not") {
  // 2 / C(26, 13) is 1.9e-7, and 2 / C(28, 14) is 5.0e-8.
  CHECK_FALSE(samples_differ(std::vector(13, 0.0), std::vector(13, 1.0), 0));
  CHECK(samples_differ(std::vector(14, 0.0), std::vector(14, 1.0), 0));
}

TEST_CASE_FIXTURE(Bench,
                  "other random numbers pass only under `random: true`, and only by the same law") {
  workload.dims = {{"n", 1024}};
  base = dropout(0, 4.0 / 3);
  head = dropout(1, 4.0 / 3);
  settings.random = true;
  std::string expected = "smoke ";
  SUBCASE("without the key") { settings.random = false; }
  SUBCASE("the same law") { expected = ""; }
  SUBCASE("what is kept is not scaled up") { head = dropout(1, 1); }
  SUBCASE("one mask for every call") { head = dropout(1, 4.0 / 3, false); }
  SUBCASE("the mean, with nothing random") {
    head = elementwise([](double value) { return value; });
  }
  CHECK(failing(false) == expected);
}

TEST_CASE_FIXTURE(Bench, "two tokens a call show another temperature, whatever logits are drawn") {
  workload.dims = {{"n", 64}};
  settings.random = true;
  base = sampler(1);
  head = sampler(2);
  // Under one seed both sides often pick the same tokens.
  for (seed = 0; seed < 12; ++seed, made.reset()) CHECK(failing(false) == "smoke ");
}

TEST_CASE_FIXTURE(Bench, "one number that no seed fixes is held to its distribution") {
  Random source(5);
  const auto near = [&](double centre) -> Kernel {
    return [&source, centre](const Call& call) {
      return giving(tensor_of(call.inputs.dtype, {}, {centre + 0.2 * source.uniform()}));
    };
  };
  base = head = near(1);
  CHECK(failing(false).empty());
  CHECK(verifier().judge.traits.unseedable);
  head = near(1.1);
  CHECK(failing(false) == "smoke ");

  RandomResultWatch watch;
  head = near(0);
  int calls = 0;
  while (calls < 100 &&
         !watch.add(verifier().judge, inputs(), base_side.call(inputs()), head_side.call(inputs()))
              .is_wrong()) {
    ++calls;
  }
  CHECK(calls < 100);
}

}  // namespace
}  // namespace kg::harness::fakes
