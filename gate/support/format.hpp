#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "gate/support/text.hpp"

/// Numbers, as every report shows them. A number that is not finite shows as `-`.
namespace kg {

/// Three significant digits, and no exponent for everyday sizes: `4.21`, `118`, `0.0312`.
std::string significant(double value);
/// A call's time: `812 ns`, `4.21 ms`, `1.50 s`.
std::string duration(double nanoseconds);
/// A wait: `0.4 s`, `12 s`, `3 min 20 s`, `1 h 5 min`.
std::string wall_time(double seconds);
/// `512 B`, `8.00 MiB`.
std::string bytes(std::uint64_t count);
/// `4.21x`, `0.95x`.
std::string ratio(double value);
/// Of a fraction: `37.6%`, `2%`, `0.05%`.
std::string percent(double fraction);
/// `+5.1%`, `-76.2%`.
std::string signed_percent(double fraction);
/// Never claims certainty: `<0.1%`, `42%`, `>99.9%`.
std::string probability(double mass);
/// `$2,817`, `$0.42`, `2,817 EUR`.
std::string money(double amount, std::string_view currency);
/// `1 cell`, `3 cells`.
std::string counted(std::size_t count, std::string_view noun);
/// The first ten digits.
std::string short_commit(std::string_view commit);

}  // namespace kg
