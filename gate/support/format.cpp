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

bool is_continuation(char byte) { return (static_cast<unsigned char>(byte) & 0xC0U) == 0x80U; }

struct Character {
  char32_t code = 0;
  /// Zero where the bytes are not UTF-8.
  std::size_t length = 0;
};

Character first_character(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text.front());
  if (lead < 0x80) return {lead, 1};
  if (lead < 0xC2 || lead > 0xF4) return {};
  std::size_t length = 2;
  if (lead >= 0xE0) length = lead >= 0xF0 ? 4 : 3;
  if (text.size() < length) return {};
  char32_t code = lead & (0xFFU >> (length + 1));
  for (const char byte : text.substr(1, length - 1)) {
    if (!is_continuation(byte)) return {};
    code = (code << 6U) | (static_cast<unsigned char>(byte) & 0x3FU);
  }
  const bool overlong = (length == 3 && code < 0x800) || (length == 4 && code < 0x10000);
  if (overlong || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return {};
  return {code, length};
}

/// C1 controls, line separators, changes of writing direction, and what XML forbids.
bool is_unicode_control(char32_t code) {
  return (code >= 0x80 && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069) || code == 0xFFFE || code == 0xFFFF;
}

/// The length of the colour or erase code that starts `text`, as compilers print them, or zero.
std::size_t colour_code_length(std::string_view text) {
  if (!text.starts_with("\x1b[")) return 0;
  const std::size_t end = text.find_first_not_of("0123456789;", 2);
  return end != std::string_view::npos && (text[end] == 'm' || text[end] == 'K') ? end + 1 : 0;
}

std::string without_workflow_commands(const std::string& line) {
  std::string safe;
  bool at_start = true;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const std::string_view rest = std::string_view(line).substr(i);
    safe += rest.front();
    const bool command = (at_start && rest.starts_with("::")) || rest.starts_with("##[") ||
                         rest.starts_with("##vso[") || rest.starts_with("##teamcity[");
    if (command) safe += ' ';
    // Runners trim any Unicode space before they look for `::`.
    at_start =
        at_start && (rest.front() == ' ' || static_cast<unsigned char>(rest.front()) >= 0x80);
  }
  return safe;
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

std::string joined(const std::vector<std::string>& parts, std::string_view separator) {
  std::string text;
  for (const std::string& part : parts) {
    if (part.empty()) continue;
    if (!text.empty()) text += separator;
    text += part;
  }
  return text;
}

std::string plain_text(std::string_view text) {
  std::string line;
  while (!text.empty()) {
    if (const std::size_t length = colour_code_length(text)) {
      text.remove_prefix(length);
      continue;
    }
    const auto [code, length] = first_character(text);
    if (length == 0) {
      line += "\uFFFD";
    } else if (code == '\n' || code == '\r' || code == '\t') {
      line += ' ';
    } else if (code < 0x20 || code == 0x7F) {
      line += fmt::format("\\x{:02x}", static_cast<unsigned>(code));
    } else if (is_unicode_control(code)) {
      line += fmt::format("\\u{:04x}", static_cast<unsigned>(code));
    } else {
      line += text.substr(0, length);
    }
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return without_workflow_commands(line);
}

std::vector<std::string> plain_lines(std::string_view text) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    const std::size_t end = std::min(text.find('\n'), text.size());
    std::string& line = lines.emplace_back(plain_text(text.substr(0, end)));
    line.erase(line.find_last_not_of(' ') + 1);
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  while (!lines.empty() && lines.back().empty()) lines.pop_back();
  return lines;
}

std::string html_escape(std::string_view text) {
  constexpr std::string_view kSpecial = "&<>\"'";
  constexpr std::array kEntities{"&amp;", "&lt;", "&gt;", "&quot;", "&#39;"};
  std::string escaped;
  for (const char c : plain_text(text)) {
    const std::size_t special = kSpecial.find(c);
    special == std::string_view::npos ? escaped += c : escaped += kEntities.at(special);
  }
  return escaped;
}

std::string shell_word(std::string_view text) {
  const auto is_bare = [](unsigned char c) {
    return std::isalnum(c) != 0 || std::string_view("_-.:/,+@").find(c) != std::string_view::npos;
  };
  if (!text.empty() && std::ranges::all_of(text, is_bare)) return std::string(text);
  std::string quoted = "'";
  for (const char c : text) c == '\'' ? quoted += R"('\'')" : quoted += c;
  return quoted + "'";
}

std::size_t width_of(std::string_view text) {
  return text.size() - static_cast<std::size_t>(std::ranges::count_if(text, is_continuation));
}

std::string clipped(std::string_view text, std::size_t width) {
  if (width_of(text) <= width) return std::string(text);
  const std::string dots(std::min<std::size_t>(width, 3), '.');
  std::size_t end = 0;
  for (std::size_t kept = dots.size(); kept < width; ++kept) {
    ++end;
    while (is_continuation(text[end])) ++end;
  }
  return std::string(text.substr(0, end)) + dots;
}

}  // namespace kg
