#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

namespace kg::config {

/// The most that a config may take in memory once its aliases and inherited settings are copied.
inline constexpr std::size_t kMaxExpandedBytes = std::size_t{32} << 20;
inline constexpr std::size_t kMaxDepth = 32;

struct Origin {
  std::string name;
  /// Where the paths in it start, from the repository's root.
  std::string folder;
};

struct Place {
  std::shared_ptr<const Origin> origin;
  /// Zero for the command line, which has none.
  int line = 0;
  int column = 0;

  /// Throws UsageError, as `origin:line:column: message`.
  [[noreturn]] void fail(std::string_view message) const;
};

/// A YAML value with its aliases and merge keys resolved. Its accessors throw UsageError.
struct Node {
  enum class Kind { null, scalar, list, map };
  enum class Style { plain, quoted, tagged_as_text };

  Kind kind = Kind::null;
  Style style = Style::plain;
  std::string scalar;
  /// A list's items, or a map's values.
  std::vector<Node> children;
  Place place;
  /// The key that this stands under, in the nearest map.
  std::string key;
  Place key_place;
  /// Roughly the bytes that a copy takes.
  std::size_t weight = 0;

  /// A value given on the command line.
  static Node argument(const std::string& option, std::string text);

  [[nodiscard]] bool is_map() const { return kind == Kind::map; }
  [[nodiscard]] bool is_list() const { return kind == Kind::list; }
  /// The scalar, trimmed and not empty. `expected` completes "expected ...".
  [[nodiscard]] std::string text(std::string_view expected) const;
  /// A list's items. Anything else stands for a list of one.
  [[nodiscard]] std::vector<Node> items() const;
  /// A map's values.
  [[nodiscard]] const std::vector<Node>& entries(std::string_view expected) const;
  /// Null unless this is a map with that key.
  [[nodiscard]] const Node* find(std::string_view name) const;
  /// Refuses anything but a map with no keys other than these.
  void allow_only(const std::vector<std::string>& keys) const;
  /// Refuses a config in which this, copied so many times, is past kMaxExpandedBytes.
  void allow_copies(std::size_t copied_weight, std::size_t copies) const;

  [[noreturn]] void fail(std::string_view message) const;
  [[noreturn]] void fail_expecting(std::string_view expected) const;
  [[noreturn]] void fail_as_unknown_key(const std::vector<std::string>& keys) const;
};

/// Reads a file's one YAML document. Throws UsageError.
Node load(std::string_view bytes, const std::string& origin, const std::string& folder = "");

}  // namespace kg::config
