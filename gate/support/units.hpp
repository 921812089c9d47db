#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

/// Numbers and units as people type them, in a config or on the command line.
namespace kg {

/// With YAML's `1_000`, `.inf` and `.nan`.
std::optional<double> number_in(std::string text);

struct Quantity {
  /// Finite, and not negative.
  double number = 0;
  /// What follows the number, in lower case. May be empty.
  std::string unit;
};

/// The terms of `1h 30m`, or the one of `40%`. None if the text is anything else.
std::vector<Quantity> quantities_in(std::string_view text);

/// Each unit's name, and its size.
using Units = std::vector<std::pair<std::string, double>>;

/// The sum of the terms, if each has one of the units. A unit may take a plural s.
std::optional<double> total_in(std::string_view text, const Units& units);

/// `10,000` and `10 000` as `10000`. The comma of `3,38` stays, since that may mean 3.38.
std::string without_digit_groups(std::string_view text);

}  // namespace kg
