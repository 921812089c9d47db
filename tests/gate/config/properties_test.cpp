#include <doctest/doctest.h>
#include <fmt/format.h>
#include <rapidcheck.h>

#include "gate/config/text.hpp"
#include "tests/gate/config/support.hpp"

namespace kg::config {
namespace {

using harness::Expression;
using harness::ExpressionError;

TEST_CASE("expressions follow Python") {
  const harness::Sizes sizes{{"a", 7}, {"b_2", 2}};
  CHECK(Expression("1 + a*b_2").whole(sizes) == 15);
  CHECK(Expression("a - 2 - 1").whole(sizes) == 4);
  CHECK(Expression("-2**2").whole(sizes) == -4);
  CHECK(Expression("2**3**2").whole(sizes) == 512);
  CHECK(Expression("-a // b_2").whole(sizes) == -4);
  CHECK(Expression(" 4 ** -.5e0 ").real(sizes) == 0.5);
  CHECK(Expression("(a + 1) / (b_2 * a)").names() == std::set<std::string>{"a", "b_2"});
  for (const char* bad : {"", "a b", "(a", "a +", "2a", "a ^ 2", "f(a)", "."}) {
    CHECK_THROWS_AS(Expression{bad}, ExpressionError);
  }
  for (const char* bad : {"c", "a / 0", "a % 0", "a / 2", "2**53", "(-a) ** 0.5"}) {
    CHECK_THROWS_AS(static_cast<void>(Expression(bad).whole(sizes)), ExpressionError);
  }
  CHECK_THROWS_AS(Expression(std::string(100000, '(')), ExpressionError);
}

TEST_CASE("properties") {
  CHECK(rc::check("// and % rebuild the dividend, with the divisor's sign on the rest", [] {
    const std::int64_t a = *rc::gen::arbitrary<int>();
    const std::int64_t b = *rc::gen::nonZero<int>();
    const harness::Sizes sizes{{"a", a}, {"b", b}};
    RC_ASSERT(Expression("a // b * b + a % b").whole(sizes) == a);
    RC_ASSERT(Expression("a % b").whole(sizes) * b >= 0);
  }));

  CHECK(rc::check("a percentage is exactly its fraction", [] {
    const int n = *rc::gen::inRange(1, 10000);
    RC_ASSERT(kernel_with(fmt::format("noise_band: {}.{:02}%", n / 100, n % 100)) ==
              kernel_with(fmt::format("noise_band: 0.{:04}", n)));
  }));

  CHECK(rc::check("a damaged config is read, or refused in one line that has its place", [] {
    const std::string original = R"(x-a: &a {shape: [batch, n // 2], dtype: int64, range: [0, n]}
kernels:
  k:
    file: k.py
    dims: {n: {size: 64, multiple_of: 8}}
    inputs: {x: *a, y: {<<: *a, role: out}, e: {value: 1e-5}}
    cases:
      long: {dims: {n: 128}, batch_sizes: [1, 2]}
tolerance: {fp16: 1%}
time_budget: 1m30s
)";
    const std::string marks = "[]{}:,&*!|>'\"%#-?\\\n\t 09ex\xFF";
    // Many a run, as the library's hundred would seldom reach the deeper readers.
    for (int attempt = 0; attempt < 10; ++attempt) {
      std::string text = original;
      for (int edits = *rc::gen::element(1, 1, 2, 4); edits > 0; --edits) {
        const auto at = *rc::gen::resize(100, rc::gen::inRange<std::size_t>(0, text.size()));
        text.replace(at, *rc::gen::element<std::size_t>(0, 1, 5), 1, *rc::gen::elementOf(marks));
      }
      const std::string message = refusal(text);
      RC_ASSERT(message.empty() || (message.starts_with("k.yml:") && message.at(6) != ' '));
      RC_ASSERT(!has_control_character(message) && is_utf8(message));
      if (message.empty()) RC_ASSERT(differences(read(text), read(text)).empty());
    }
  }));

  CHECK(rc::check("any bytes are refused cleanly", [](const std::string& bytes) {
    RC_ASSERT(refusal(bytes).starts_with("k.yml:"));
  }));
}

}  // namespace
}  // namespace kg::config
