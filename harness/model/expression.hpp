#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <stdexcept>
#include <string>

namespace kg::harness {

/// A value for each named size. The batch size is named `batch`.
using Sizes = std::map<std::string, std::int64_t>;
inline constexpr const char* kBatch = "batch";

struct ExpressionError : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Arithmetic over named sizes: numbers, names, + - * / // % **, unary minus and brackets.
class Expression {
 public:
  Expression() = default;
  /// Throws ExpressionError on bad syntax.
  explicit Expression(std::string text);

  /// Throws ExpressionError on an unknown name or a result that is not finite.
  [[nodiscard]] double real(const Sizes& sizes) const;
  /// As real(), and also throws when the result is not a whole number below 2^53.
  [[nodiscard]] std::int64_t whole(const Sizes& sizes) const;
  [[nodiscard]] std::set<std::string> names() const;
  [[nodiscard]] const std::string& text() const { return text_; }

  bool operator==(const Expression&) const = default;

 private:
  std::string text_ = "0";
};

}  // namespace kg::harness
