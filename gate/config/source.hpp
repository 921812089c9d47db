#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "gate/config/node.hpp"

namespace kg::config {

/// A file's text as yaml-cpp is to see it: in UTF-8, with line ends that it knows, and with plain
/// spaces for no-break ones, which come from web pages and would become part of a key.
class Source {
 public:
  /// Throws UsageError if the bytes are not text.
  Source(std::string_view bytes, const std::string& origin);

  [[nodiscard]] const std::string& text() const { return text_; }

  /// For the quoted value that starts at `offset`, or after an anchor there. Refuses a quote that
  /// is left open, which yaml-cpp does not. Gives the value as typed, if text() has changed it.
  [[nodiscard]] std::optional<std::string> check_quoted(std::size_t offset, const Place& at) const;

 private:
  std::string text_;
  /// Where text() has a space for a no-break one, other than in indentation. In order.
  std::vector<std::size_t> no_break_spaces_;
};

}  // namespace kg::config
