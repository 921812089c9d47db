#pragma once

#include <string>
#include <string_view>

namespace kg::config {

/// UTF-8, UTF-16 or UTF-32, in either byte order.
class Encoding {
 public:
  /// YAML starts with a byte order mark or an ASCII character, which tells the width and the order.
  explicit Encoding(std::string_view yaml);

  /// As UTF-8. Throws UsageError, naming `origin`, if it is not text.
  [[nodiscard]] std::string decoded(std::string_view bytes, const std::string& origin) const;
  [[nodiscard]] std::string encoded(const std::string& utf8) const;

 private:
  /// Between the file's byte order and the machine's.
  [[nodiscard]] std::string reordered(std::string bytes) const;

  std::size_t width_ = 1;
  bool big_endian_ = false;
};

}  // namespace kg::config
