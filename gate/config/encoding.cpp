#include "gate/config/encoding.hpp"

#include <algorithm>
#include <bit>
#include <boost/locale/encoding_utf.hpp>
#include <cstring>

#include "gate/support/errors.hpp"

namespace kg::config {
namespace {

namespace conv = boost::locale::conv;

template <typename Unit>
std::string from_units(const std::string& bytes) {
  std::basic_string<Unit> units(bytes.size() / sizeof(Unit), 0);
  std::memcpy(units.data(), bytes.data(), units.size() * sizeof(Unit));
  return conv::utf_to_utf<char>(units, conv::stop);
}

template <typename Unit>
std::string to_units(const std::string& utf8) {
  const std::basic_string<Unit> units = conv::utf_to_utf<Unit>(utf8);
  return {reinterpret_cast<const char*>(units.data()), units.size() * sizeof(Unit)};
}

}  // namespace

Encoding::Encoding(std::string_view yaml) {
  if (yaml.find('\0') >= 4) return;
  big_endian_ = yaml[0] == 0 || yaml[0] == '\xFE';
  const std::string_view two_zeros("\0\0", 2);
  width_ = yaml.size() >= 4 && yaml.substr(big_endian_ ? 0 : 2, 2) == two_zeros ? 4 : 2;
}

std::string Encoding::reordered(std::string bytes) const {
  if (big_endian_ == (std::endian::native == std::endian::big)) return bytes;
  for (std::size_t at = 0; at + width_ <= bytes.size(); at += width_) {
    std::reverse(bytes.data() + at, bytes.data() + at + width_);
  }
  return bytes;
}

std::string Encoding::decoded(std::string_view bytes, const std::string& origin) const {
  const auto refusal = [&] {
    return UsageError(origin + ":1:1: this is not a text file; save it as YAML, in UTF-8");
  };
  std::string text(bytes);
  try {
    if (width_ == 2) text = from_units<char16_t>(reordered(text));
    if (width_ == 4) text = from_units<char32_t>(reordered(text));
  } catch (const conv::conversion_error&) {
    throw refusal();
  }
  if (text.find('\0') != text.npos) throw refusal();
  return text;
}

std::string Encoding::encoded(const std::string& utf8) const {
  if (width_ == 1) return utf8;
  return reordered(width_ == 2 ? to_units<char16_t>(utf8) : to_units<char32_t>(utf8));
}

}  // namespace kg::config
