#pragma once

#include <algorithm>
#include <cstdint>
#include <filesystem>
#include <functional>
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
  bool has_ties = false;
  /// Its floats rose along the last axis in every call, and not by chance.
  bool is_sorted = false;
  /// For a small one, the text of a `literal` that stands for the first call's values.
  std::string exact;

  /// Whether its dtype can be a kernel's.
  [[nodiscard]] bool can_lead() const {
    return dtype.find("float") != std::string::npos && !dtype.starts_with("float8");
  }
  /// Real or complex. One with no dtype follows its kernel's.
  [[nodiscard]] bool is_float() const {
    return dtype.empty() || dtype.find("float") != std::string::npos ||
           dtype.starts_with("complex");
  }
};

/// An argument, or a part of one.
struct Seen {
  /// An `object` is made from its items, and what is `named` is imported. A `literal` is a tensor
  /// that its text spells in JSON, and `other` is what no config can hold.
  enum class Kind {
    tensor,
    none,
    flag,
    whole,
    real,
    text,
    named,
    literal,
    list,
    map,
    object,
    other
  };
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
  /// `module:name` of what is named, or of an object's class if that can be imported.
  std::string symbol;
  /// A copied object that may hold its tensors' sizes or contents in other ways too.
  bool is_rigid = false;

  /// An object as it was found, where others are made anew by each side's constructor.
  [[nodiscard]] bool is_copy() const { return symbol.ends_with(":unpickled"); }
};

/// Each is a line's number, with that of its region above kLineBits.
using Lines = std::set<std::int64_t>;
inline constexpr int kLineBits = 20;

/// A stretch of a file in which lines are noted.
struct Region {
  /// From the root.
  std::string file;
  int first = 1;
  int last = (1 << kLineBits) - 1;
  std::int64_t number = 0;
};

/// How unlike two results look. Only the checks can say whether one is wrong.
enum class Difference { none, slight, gross, of_form };

/// What a call can show, by which calls are chosen.
struct Evidence {
  Lines lines;
  /// One for each input that its result was seen to depend on, by way of these lines.
  std::set<std::uint64_t> reads;
  /// Of head's result from base's.
  Difference difference = Difference::none;
  /// Those of its lines that matter most: the ones that a change edits, or with no change all.
  Lines edited;

  void include(const Evidence& other) {
    lines.insert(other.lines.begin(), other.lines.end());
    edited.insert(other.edited.begin(), other.edited.end());
    reads.insert(other.reads.begin(), other.reads.end());
    difference = std::max(difference, other.difference);
  }
  /// What is worth another kernel, or a case past the first few.
  [[nodiscard]] Evidence main() const { return {.difference = difference, .edited = edited}; }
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
  /// If set, the outermost package that offers it.
  std::string exporter;
  /// Where its code starts, which for an inherited method is not in `file`.
  std::filesystem::path code_file;
  int code_line = 0;
  /// A method that is given a copy of its object, as `self`.
  bool is_unbound = false;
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
  Evidence evidence;
  /// By their names in a config's `seen`.
  std::set<std::string> usages;
  /// Whether the command made it, and not the project's own code.
  bool is_direct = true;
  /// The file and the first line of each of the project's functions that made it.
  std::set<std::pair<std::filesystem::path, int>> callers;
  /// The project's folders that it imported from, from the root.
  std::vector<std::string> python_path;
  /// Whether it is worth a case though it takes no tensor.
  bool may_be_constant = false;
  /// Whether its tensors were NumPy's arrays, or it had none and the command used no torch.
  bool takes_numpy = false;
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

template <typename Test>
bool any_seen(const std::vector<Seen>& values, const Test& test) {
  bool found = false;
  for_each_seen(values, [&](const Seen& value) { found = found || std::invoke(test, value); });
  return found;
}

/// Of all the tensors among them.
inline double elements_in(const std::vector<Seen>& values) {
  double all = 0;
  for_each_seen(values, [&](const Seen& value) {
    double count = value.kind == Seen::Kind::tensor ? 1 : 0;
    for (const std::int64_t length : value.tensor.shape) count *= static_cast<double>(length);
    all += count;
  });
  return all;
}

}  // namespace kg::record
