#pragma once

#include <functional>

#include "gate/record/choose.hpp"

/// A kernel's entry in the config, spelt but not yet laid out, so that cases can still be dropped.
namespace kg::record {

/// Keys and their values, in YAML.
using Entries = std::vector<std::pair<std::string, std::string>>;

struct DraftInput {
  std::string name;
  /// A tensor's description, `value` alone for a plain argument, or `list` or `map` alone.
  Entries fields;
  bool operator==(const DraftInput&) const = default;
};

struct DraftDim {
  std::string name;
  std::int64_t size = 1;
  std::int64_t min = 1;
};

struct DraftCase {
  std::string name;
  std::vector<DraftDim> dims;
  Entries init;
  std::vector<DraftInput> inputs;
  /// The paths of its data files.
  std::set<std::string> data;
  /// The items of `before:`.
  std::optional<std::vector<std::string>> before;
  bool timed = true;
};

struct Draft {
  std::string name;
  /// Where it is, and its settings.
  Entries settings;
  bool has_init = false;
  /// Whether its inputs cannot be passed by name, so that their order counts.
  bool in_order = false;
  /// The names of all its cases' sizes.
  std::set<std::string> sizes;
  std::vector<DraftCase> cases;
  /// Where it differs from what was seen, a phrase each.
  std::set<std::string> notes;
};

inline constexpr const char* kDataFolder = "kernelgate-data";

/// Gives the path of a file that will hold these values: `stem.json`, if that is free.
using StoreData = std::function<std::string(const std::string& stem, const std::string& values)>;

/// A default is spelt out only if it is one of the config's `top_level` keys.
Draft draft_of(Choice choice, const std::set<std::string>& top_level, const StoreData& store);

/// The lines of its entry under `kernels:`, indented by two spaces a level, starting from none.
std::string yaml_of(const Draft& draft);

/// An input in YAML's flow style.
std::string yaml_of(const Entries& fields);

}  // namespace kg::record
