#pragma once

#include <cstdint>
#include <filesystem>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <vector>

/// What the observer saw of a command's calls.
namespace kg::record {

using Lengths = std::vector<std::int64_t>;

struct Interval {
  double least = 0;
  double greatest = 0;
};

struct SeenTensor {
  std::string dtype;
  std::string device;
  Lengths shape;
  Lengths strides;
  /// Of its ordinary values, if it had any.
  std::optional<Interval> values;
  /// Infinities, NaN and the dtype's least value, as Python writes them.
  std::set<std::string> specials;
  /// For a small integer or boolean tensor, the first call's values, as JSON.
  std::string data;
  bool requires_grad = false;
  bool written = false;

  /// Real or complex. One with no dtype follows its kernel's.
  [[nodiscard]] bool is_float() const {
    return dtype.empty() || dtype.find("float") != std::string::npos ||
           dtype.starts_with("complex");
  }
};

/// An argument, or a part of one.
struct Seen {
  /// An `object` is a dataclass or a named tuple, and `other` is what no config can hold.
  enum class Kind { tensor, none, flag, whole, real, text, dtype, list, map, object, other };
  enum class Passed { by_either, by_position, by_name };

  Kind kind = Kind::other;
  /// The parameter's name, or the key in a map or a dataclass.
  std::string key;
  /// A plain value as Python writes it, or else its type's name.
  std::string text;
  SeenTensor tensor;
  std::vector<Seen> items;
  /// For a whole argument. `by_name` is one that `**kwargs` took.
  Passed passed = Passed::by_either;
  bool annotated = false;
};

/// A function, a module or a method.
struct Callee {
  /// Empty for a script.
  std::string module;
  std::filesystem::path file;
  std::string name;
  bool needs_construction = false;
  /// The names that its code unpacks each tensor's shape into.
  std::map<std::string, std::vector<std::string>> axes;
  /// Each `--entry` that names it.
  std::vector<std::string> asked;
};

/// Why a call cannot become a case.
struct Obstacle {
  /// Alike for all that have one cause.
  std::string reason;
  /// Such as the argument at fault. May be empty.
  std::string detail;
};

/// The calls of one callee that had the same shapes and settings.
struct Call {
  Callee callee;
  /// Unset past the most forms that are told apart, where only the time is known.
  std::optional<std::vector<Seen>> arguments;
  /// Unset if the constructor was not seen to run.
  std::optional<std::vector<Seen>> init;
  std::optional<bool> training;
  bool backward = false;
  /// Whether it returned a tensor or a real number that was not among its arguments.
  bool gives = false;
  double seconds = 0;
  std::string python;
  /// The text and paths among the defaults that it and its constructor took.
  std::vector<Seen> defaults;
  /// Set if writing or replaying it could do harm.
  std::optional<Obstacle> withheld;
};

/// Calls `visit` with each leaf and branch, parents first.
template <typename Values, typename Visit>
// NOLINTNEXTLINE(misc-no-recursion): the observer describes only a few levels.
void for_each_seen(Values& values, const Visit& visit) {
  for (auto& value : values) {
    visit(value);
    for_each_seen(value.items, visit);
  }
}

}  // namespace kg::record
