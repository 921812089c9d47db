#pragma once

#include <cstdint>
#include <memory>
#include <nlohmann/json_fwd.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace kg::http {

/// A server's JSON. Services and their versions differ in what they send, so a field that is
/// missing, null or of another type reads as empty. A path is a JSON pointer:
/// `/pull_request/head/sha`.
class Json {
 public:
  Json();
  Json(const char* text) : Json(std::string(text)) {}
  Json(const std::string& text);
  Json(std::int64_t number);
  /// Leaves out fields that are null or empty text.
  static Json object(const std::vector<std::pair<std::string, Json>>& fields);
  static Json array(const std::vector<Json>& items);
  /// Null if `text` is not JSON.
  static Json parse(std::string_view text);

  [[nodiscard]] Json at(const std::string& path) const;
  [[nodiscard]] bool is_null() const;
  [[nodiscard]] bool is_array() const;
  [[nodiscard]] std::string text(const std::string& path = "") const;
  [[nodiscard]] std::int64_t number(const std::string& path = "") const;
  [[nodiscard]] std::optional<bool> flag(const std::string& path) const;
  [[nodiscard]] std::vector<Json> items(const std::string& path = "") const;
  /// The first few texts inside it, each after its field's name: an error, whatever its shape.
  [[nodiscard]] std::string words() const;
  [[nodiscard]] std::string dump() const;

 private:
  using Part = std::shared_ptr<const nlohmann::json>;
  explicit Json(Part part) : value_(std::move(part)) {}
  /// Keeps its whole document alive.
  Part value_;
};

}  // namespace kg::http
