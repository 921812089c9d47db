#pragma once

#include <array>
#include <cstddef>
#include <string_view>

#include "gate/report/report.hpp"

/// The words that the JSON report and every renderer use, in the order of each enum.
namespace kg::report {

using Word = std::string_view;
constexpr std::array<Word, 3> names_of(Verdict /*tag*/) { return {"pass", "fail", "error"}; }
constexpr std::array<Word, 3> names_of(Status /*tag*/) { return {"pass", "fail", "skipped"}; }
constexpr std::array<Word, 5> names_of(Speed /*tag*/) {
  return {"faster", "same", "slower", "undecided", "untimed"};
}
constexpr std::array<Word, 4> names_of(Presence /*tag*/) {
  return {"both", "added", "removed", "untouched"};
}

template <typename Enum>
concept Named = requires(Enum value) { names_of(value); };

template <Named Enum>
constexpr Word name_of(Enum value) {
  return names_of(value).at(static_cast<std::size_t>(value));
}

}  // namespace kg::report
