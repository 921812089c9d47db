#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace kg::render {

enum class Ink { plain, bold, dim, good, bad, caution };

struct Span {
  std::string text;
  Ink ink = Ink::plain;
};
using Spans = std::vector<Span>;

/// Text for a terminal or a CI log. All that goes in passes through plain_text().
class Screen {
 public:
  explicit Screen(bool colour) : colour_(colour) {}

  /// The spans that are not empty, a space apart.
  void line(std::size_t indent, const Spans& spans);
  /// One empty line, however often it is asked for.
  void gap();
  /// `alignment` has an `l` or an `r` for each column.
  void table(std::size_t indent, const std::string& alignment, const std::vector<Spans>& rows);

  [[nodiscard]] const std::string& text() const { return text_; }

 private:
  void put(const std::string& text, Ink ink);
  void end_line();

  bool colour_;
  std::string text_;
};

/// A table's first row.
Spans headings(const std::vector<std::string>& names);

}  // namespace kg::render
