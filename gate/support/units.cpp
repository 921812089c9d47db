#include "gate/support/units.hpp"

#include <algorithm>
#include <charconv>
#include <cmath>

#include "gate/support/text.hpp"

namespace kg {
namespace {

constexpr std::string_view kDigits = "0123456789";

}  // namespace

std::optional<double> number_in(std::string text) {
  text = lowered(text);
  if (text.starts_with('_')) return std::nullopt;
  std::erase(text, '_');
  if (text.starts_with('+')) text.erase(0, 1);
  if (text.ends_with(".inf") || text == ".nan") text.erase(text.size() - 4, 1);
  double value = 0;
  const std::string_view digits = text;
  const auto [end, error] = std::from_chars(digits.begin(), digits.end(), value);
  if (error != std::errc() || end != digits.end()) return std::nullopt;
  return value;
}

std::vector<Quantity> quantities_in(std::string_view text) {
  std::string plain = trimmed(lowered(text));
  std::erase(plain, '_');
  std::vector<Quantity> terms;
  for (std::string_view rest = plain; !rest.empty();) {
    double number = 0;
    const auto [end, error] = std::from_chars(rest.begin(), rest.end(), number);
    if (error != std::errc() || !std::isfinite(number) || number < 0) return {};
    rest = {end, rest.end()};
    const std::string_view unit = rest.substr(0, rest.find_first_of(kDigits));
    terms.push_back({number, trimmed(unit)});
    rest.remove_prefix(unit.size());
  }
  return terms;
}

std::optional<double> total_in(std::string_view text, const Units& units) {
  std::optional<double> total;
  for (const Quantity& term : quantities_in(text)) {
    const auto unit = std::ranges::find_if(units, [&](const auto& known) {
      return term.unit == known.first || term.unit == known.first + "s";
    });
    if (unit == units.end()) return std::nullopt;
    total = total.value_or(0) + term.number * unit->second;
  }
  return total;
}

std::string without_digit_groups(std::string_view text) {
  std::string plain;
  for (std::size_t i = 0; i < text.size(); ++i) {
    const std::size_t group_end = std::min(text.find_first_not_of(kDigits, i + 1), text.size());
    if (text[i] != ' ' && (text[i] != ',' || group_end != i + 4)) plain += text[i];
  }
  return plain;
}

}  // namespace kg
