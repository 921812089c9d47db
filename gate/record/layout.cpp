// Lays a draft out as YAML. What all cases have stands once, and each case says how it differs.

#include <fmt/format.h>

#include <algorithm>

#include "gate/record/draft.hpp"
#include "gate/record/spelling.hpp"
#include "gate/support/text.hpp"

namespace kg::record {
namespace {

constexpr std::size_t kLineWidth = 96;

std::string flow(const Entries& entries) {
  std::vector<std::string> items;
  items.reserve(entries.size());
  for (const auto& [key, value] : entries)
    items.push_back(fmt::format("{}: {}", scalar(key), value));
  return "{" + joined(items, ", ") + "}";
}

/// On one line if it fits, unless `as_block`.
std::string section(const std::string& indent, const char* key, const Entries& entries,
                    bool as_block = false) {
  if (entries.empty()) return "";
  std::string text = fmt::format("{}{}: {}\n", indent, key, flow(entries));
  if (text.size() <= kLineWidth && !as_block) return text;
  text = fmt::format("{}{}:\n", indent, key);
  for (const auto& [name, value] : entries) {
    text += fmt::format("{}  {}: {}\n", indent, scalar(name), value);
  }
  return text;
}

template <typename Items, typename Key>
const typename Items::value_type* named(const Items& items, const std::string& name, Key key) {
  const auto found = std::ranges::find(items, name, key);
  return found == items.end() ? nullptr : &*found;
}

constexpr auto kKey = &Entries::value_type::first;

bool is_tensor(const DraftInput& input) { return input.fields.front().first == "shape"; }

/// A case can change a field of a tensor that it inherits, but cannot drop one.
bool can_inherit(const DraftInput& own, const DraftInput& shared) {
  const auto is_given = [&](const auto& field) { return named(own.fields, field.first, kKey); };
  return !is_tensor(own) || !is_tensor(shared) || std::ranges::all_of(shared.fields, is_given);
}

/// The first case's, without what another case lacks.
DraftCase shared_by(const Draft& draft) {
  const DraftCase& first = draft.cases.front();
  DraftCase shared{.dims = first.dims};
  for (const auto& argument : first.init) {
    const auto has_it = [&](const DraftCase& each) {
      return named(each.init, argument.first, kKey);
    };
    if (std::ranges::all_of(draft.cases, has_it)) shared.init.push_back(argument);
  }
  for (const DraftInput& input : first.inputs) {
    const auto takes_it = [&](const DraftCase& each) {
      const DraftInput* own = named(each.inputs, input.name, &DraftInput::name);
      return own != nullptr && can_inherit(*own, input);
    };
    if (std::ranges::all_of(draft.cases, takes_it)) {
      shared.inputs.push_back(input);
    } else if (draft.in_order) {
      break;
    }
  }
  return shared;
}

Entries dims_beyond(const DraftCase& own, const DraftCase& shared) {
  Entries dims;
  for (const DraftDim& dim : own.dims) {
    const DraftDim* inherited = named(shared.dims, dim.name, &DraftDim::name);
    if (dim.min != (inherited != nullptr ? inherited->min : 1)) {
      dims.emplace_back(dim.name, fmt::format("{{size: {}, min: {}}}", dim.size, dim.min));
    } else if (inherited == nullptr || inherited->size != dim.size) {
      dims.emplace_back(dim.name, std::to_string(dim.size));
    }
  }
  return dims;
}

Entries without(Entries own, const Entries& shared) {
  std::erase_if(own, [&](const auto& entry) { return std::ranges::count(shared, entry) > 0; });
  return own;
}

std::string sequence_and_timing(const std::string& indent, const DraftCase& own) {
  std::string text;
  if (own.before) text = indent + (own.before->empty() ? "before: []\n" : "before:\n");
  for (const std::string& call : own.before.value_or(std::vector<std::string>{})) {
    text += fmt::format("{}  - {}\n", indent, call);
  }
  return own.timed ? text : text + indent + "timed: false\n";
}

std::string case_body(const Draft& draft, const DraftCase& own, const DraftCase& shared) {
  const std::string indent(6, ' ');
  Entries inputs;
  Entries values;
  for (const DraftInput& input : own.inputs) {
    const DraftInput* inherited = named(shared.inputs, input.name, &DraftInput::name);
    if (inherited != nullptr && *inherited == input) continue;
    if (input.fields.front().first == "value" && !draft.in_order) {
      values.emplace_back(input.name, input.fields.front().second);
    } else if (inherited != nullptr && is_tensor(input)) {
      inputs.emplace_back(input.name, yaml_of(without(input.fields, inherited->fields)));
    } else {
      inputs.emplace_back(input.name, yaml_of(input.fields));
    }
  }
  return section(indent, "dims", dims_beyond(own, shared)) +
         section(indent, "init", without(own.init, shared.init)) +
         section(indent, "inputs", inputs, inputs.size() > 1) + section(indent, "values", values) +
         sequence_and_timing(indent, own);
}

}  // namespace

std::string yaml_of(const Entries& fields) {
  const auto& [key, value] = fields.front();
  return fields.size() == 1 && (key == "shape" || key == "list") ? value : flow(fields);
}

std::string yaml_of(const Draft& draft) {
  std::string text = scalar(draft.name) + ":\n";
  for (const auto& [key, value] : draft.settings) text += fmt::format("  {}: {}\n", key, value);
  const DraftCase shared = shared_by(draft);
  text += section("  ", "dims", dims_beyond(shared, {}));
  if (draft.has_init)
    text += shared.init.empty() ? "  init: {}\n" : section("  ", "init", shared.init);
  Entries inputs;
  for (const DraftInput& input : shared.inputs)
    inputs.emplace_back(input.name, yaml_of(input.fields));
  text += section("  ", "inputs", inputs, true);
  const DraftCase& first = draft.cases.front();
  if (draft.cases.size() == 1 && first.timed) return text + sequence_and_timing("  ", first);
  text += "  cases:\n";
  for (const DraftCase& each : draft.cases) {
    text += fmt::format("    {}:\n{}", each.name, case_body(draft, each, shared));
  }
  return text;
}

}  // namespace kg::record
