#pragma once

#include <fmt/format.h>

#include <string>
#include <string_view>
#include <type_traits>

#include "gate/render/stretches.hpp"
#include "gate/support/format.hpp"

namespace kg::render {

/// Markup that is known to be safe. A string becomes one only through markup(), which escapes it.
struct Html {
  std::string text;

  Html& operator+=(const Html& more) {
    text += more.text;
    return *this;
  }
};

template <typename T>
auto escaped(const T& value) {
  if constexpr (std::is_same_v<T, Html>) {
    return value.text;
  } else if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else {
    return html_escape(value);
  }
}

/// Fills each `{}` of a literal: with text escaped, and with numbers and Html as they are.
template <typename... Values>
Html markup(const char* pattern, const Values&... values) {
  return {fmt::format(fmt::runtime(pattern), escaped(values)...)};
}

/// As markup(), but nothing at all where the first value is empty.
template <typename... Values>
Html markup_if_any(const char* pattern, const Html& first, const Values&... values) {
  return first.text.empty() ? Html{} : markup(pattern, first, values...);
}
template <typename... Values>
Html markup_if_any(const char* pattern, std::string_view first, const Values&... values) {
  return first.empty() ? Html{} : markup(pattern, first, values...);
}

/// A sentence of the gate's, with what stands between backticks set as code.
inline Html prose(std::string_view text) {
  const std::string line = plain_text(text);
  Html result;
  for (const Stretch& stretch : stretches_of(line)) {
    result += markup(stretch.is_code ? "<code>{}</code>" : "{}", stretch.text);
  }
  return result;
}

}  // namespace kg::render
