#include "gate/support/format.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>
#include <cmath>

namespace kg {
namespace {

constexpr const char* kNoNumber = "-";

template <std::size_t N>
std::string scaled(double value, double step, const std::array<const char*, N>& units) {
  std::size_t unit = 0;
  for (; value >= 999.5 && unit + 1 < N; ++unit) value /= step;
  return fmt::format("{} {}", significant(value), units.at(unit));
}

}  // namespace

std::string significant(double value) {
  if (!std::isfinite(value)) return kNoNumber;
  const double size = std::abs(value);
  if (size >= 1e9 || size < 0.9995) return fmt::format("{:.3g}", value);
  if (size >= 99.95) return fmt::format("{:.0f}", value);
  return fmt::format("{:.{}f}", value, size >= 9.995 ? 1 : 2);
}

std::string duration(double nanoseconds) {
  if (!std::isfinite(nanoseconds) || nanoseconds <= 0) return kNoNumber;
  return scaled(nanoseconds, 1000, std::array{"ns", "µs", "ms", "s"});
}

std::string wall_time(double seconds) {
  if (!std::isfinite(seconds) || seconds < 0) return kNoNumber;
  if (seconds < 9.95) return fmt::format("{:.1f} s", seconds);
  if (seconds < 59.5) return fmt::format("{:.0f} s", seconds);
  const bool hours = seconds >= 3599.5;
  const double small_units = std::round(hours ? seconds / 60 : seconds);
  const double rest = std::fmod(small_units, 60);
  const std::string large = fmt::format("{:g} {}", (small_units - rest) / 60, hours ? "h" : "min");
  return rest == 0 ? large : fmt::format("{} {:g} {}", large, rest, hours ? "min" : "s");
}

std::string bytes(std::uint64_t count) {
  if (count < 1024) return fmt::format("{} B", count);
  return scaled(static_cast<double>(count) / 1024, 1024, std::array{"KiB", "MiB", "GiB", "TiB"});
}

std::string ratio(double value) {
  if (!std::isfinite(value)) return kNoNumber;
  return value >= 0.1 && value < 1 ? fmt::format("{:.2f}x", value) : significant(value) + "x";
}

std::string percent(double fraction) {
  if (!std::isfinite(fraction * 100)) return kNoNumber;
  if (std::abs(fraction) >= 1e6) return significant(fraction * 100) + "%";
  std::string digits = fmt::format("{:.{}f}", fraction * 100, std::abs(fraction) < 0.001 ? 2 : 1);
  digits.erase(digits.find_last_not_of('0') + 1);
  if (digits.back() == '.') digits.pop_back();
  return digits == "-0" ? "0%" : digits + "%";
}

std::string signed_percent(double fraction) {
  const std::string text = percent(fraction);
  return text.starts_with('-') || text == "0%" ? text : "+" + text;
}

std::string probability(double mass) {
  if (mass < 0.001) return "<0.1%";
  return mass > 0.999 ? ">99.9%" : percent(mass);
}

std::string money(double amount, std::string_view currency) {
  if (!std::isfinite(amount)) return kNoNumber;
  const double size = std::abs(amount);
  std::string digits = fmt::format("{:.{}f}", size, size < 100 && size != std::round(size) ? 2 : 0);
  for (std::size_t end = std::min(digits.find('.'), digits.size()); end > 3; end -= 3) {
    digits.insert(end - 3, ",");
  }
  const char* sign = amount < 0 ? "-" : "";
  const bool code = !currency.empty() && std::isalpha(static_cast<unsigned char>(currency.back()));
  return code ? fmt::format("{}{} {}", sign, digits, currency)
              : fmt::format("{}{}{}", sign, currency, digits);
}

std::string counted(std::size_t count, std::string_view noun) {
  return fmt::format("{} {}{}", count, noun, count == 1 ? "" : "s");
}

std::string short_commit(std::string_view commit) { return std::string(commit.substr(0, 10)); }

}  // namespace kg
