#include "harness/model/expression.hpp"

#include <fmt/format.h>

#include <cctype>
#include <charconv>
#include <cmath>
#include <functional>
#include <string_view>

namespace kg::harness {
namespace {

/// Also bounds the depth of the recursion below.
constexpr std::size_t kMaxLength = 256;
constexpr double kLargestWhole = 0x1p53;

bool is_digit(char c) { return c >= '0' && c <= '9'; }
bool is_word(char c) { return std::isalnum(static_cast<unsigned char>(c)) != 0 || c == '_'; }

/// Evaluates as it parses, with Python's precedence and its flooring // and %.
// NOLINTBEGIN(misc-no-recursion)
class Evaluator {
 public:
  using Lookup = std::function<double(const std::string&)>;
  Evaluator(std::string_view text, Lookup lookup) : rest_(text), lookup_(std::move(lookup)) {}

  double all() {
    const double value = sum();
    if (!rest_.empty()) expected("an operator (+ - * / // % **)");
    return value;
  }

 private:
  double sum() {
    double value = product();
    while (true) {
      if (take("+")) {
        value += product();
      } else if (take("-")) {
        value -= product();
      } else {
        return value;
      }
    }
  }

  double product() {
    double value = factor();
    while (true) {
      if (take("*")) {
        value *= factor();
      } else if (take("//")) {
        value = std::floor(value / factor());
      } else if (take("/")) {
        value /= factor();
      } else if (take("%")) {
        const double divisor = factor();
        value = std::fmod(value, divisor);
        if (value != 0 && (value < 0) != (divisor < 0)) value += divisor;
      } else {
        return value;
      }
    }
  }

  double factor() {
    if (take("-")) return -factor();
    if (take("+")) return factor();
    const double base = atom();
    return take("**") ? std::pow(base, factor()) : base;
  }

  double atom() {
    if (take("(")) {
      const double value = sum();
      if (!take(")")) expected("a closing bracket");
      return value;
    }
    const char first = rest_.empty() ? ' ' : rest_.front();
    if (is_digit(first) || first == '.') return number();
    if (!is_word(first)) expected("a number, a name or a bracket");
    std::string name;
    for (; !rest_.empty() && is_word(rest_.front()); rest_.remove_prefix(1)) name += rest_.front();
    return lookup_(name);
  }

  double number() {
    double value = 0;
    const auto [end, error] = std::from_chars(rest_.begin(), rest_.end(), value);
    if (error != std::errc()) expected("a number");
    rest_ = {end, rest_.end()};
    return value;
  }

  bool take(std::string_view token) {
    while (rest_.starts_with(' ')) rest_.remove_prefix(1);
    if (!rest_.starts_with(token)) return false;
    rest_.remove_prefix(token.size());
    return true;
  }

  [[noreturn]] void expected(std::string_view what) const {
    if (rest_.empty()) throw ExpressionError(fmt::format("expected {} at the end", what));
    throw ExpressionError(fmt::format("expected {} before \"{}\"", what, rest_));
  }

  std::string_view rest_;
  Lookup lookup_;
};
// NOLINTEND(misc-no-recursion)

std::set<std::string> names_in(std::string_view text) {
  std::set<std::string> names;
  Evaluator(text, [&](const std::string& name) {
    names.insert(name);
    return 1.0;
  }).all();
  return names;
}

}  // namespace

Expression::Expression(std::string text) : text_(std::move(text)) {
  if (text_.size() > kMaxLength) {
    throw ExpressionError(fmt::format("an expression may have {} characters at most", kMaxLength));
  }
  names_in(text_);
}

double Expression::real(const Sizes& sizes) const {
  const auto size_of = [&](const std::string& name) {
    const auto found = sizes.find(name);
    if (found == sizes.end()) throw ExpressionError(fmt::format("no size is named \"{}\"", name));
    return static_cast<double>(found->second);
  };
  const double value = Evaluator(text_, size_of).all();
  if (!std::isfinite(value)) throw ExpressionError(fmt::format("{} has no finite value", text_));
  return value;
}

std::int64_t Expression::whole(const Sizes& sizes) const {
  const double value = real(sizes);
  if (std::abs(value) >= kLargestWhole) {
    throw ExpressionError(fmt::format("{} is past the limit of 2^53", text_));
  }
  if (value != std::floor(value)) {
    throw ExpressionError(fmt::format("{} comes to {}, not a whole number", text_, value));
  }
  return static_cast<std::int64_t>(value);
}

std::set<std::string> Expression::names() const { return names_in(text_); }

}  // namespace kg::harness
