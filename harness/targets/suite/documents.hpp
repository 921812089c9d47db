#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <string>
#include <string_view>

namespace kg::harness {

/// Google Benchmark and Python write `NaN` and `Infinity`, which JSON lacks.
std::string with_null_for_non_finite(std::string_view text);

/// Finds the JSON objects, and the arrays of them, in a log of any length. It holds only the one
/// that it is reading. Throws Unreadable for one that may have been a result and is damaged.
class DocumentFinder {
 public:
  /// `stands_alone`: nothing but other documents comes before it on its line.
  using Found = std::function<void(const nlohmann::json& document, bool stands_alone)>;

  explicit DocumentFinder(Found found) : found_(std::move(found)) {}
  void feed(std::string_view text);
  void finish() { scan(true); }

 private:
  void scan(bool is_last);
  /// How much of `text` is dealt with. Zero: more of it is needed.
  std::size_t take(std::string_view text, bool is_last);
  void pass_over(std::string_view text);

  Found found_;
  std::string pending_;
  /// Twice what was left over, so that a long document is not parsed anew for every piece.
  std::size_t next_scan_at_ = 0;
  bool stands_alone_ = true;
};

}  // namespace kg::harness
