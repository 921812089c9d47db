#include "gate/record/draft.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "gate/config/data_files.hpp"
#include "gate/config/text.hpp"
#include "gate/record/sizes.hpp"
#include "gate/record/spelling.hpp"
#include "gate/support/format.hpp"
#include "harness/process/environment.hpp"

namespace kg::record {
namespace {

constexpr std::size_t kLongestNamePart = 24;

bool holds_tensors(const Seen& value) {
  bool found = value.kind == Seen::Kind::tensor;
  for_each_seen(value.items, [&](const Seen& item) { found |= item.kind == Seen::Kind::tensor; });
  return found;
}

bool has_keys(const Seen& value) {
  return value.kind == Seen::Kind::map || value.kind == Seen::Kind::object;
}

/// Gives the tensors of one name the same range where theirs are alike, so that it is written once.
void share_ranges(Choice& choice) {
  std::map<std::string, std::vector<std::vector<Interval*>>> by_name;
  for (Sample& sample : std::span(choice.samples).first(choice.kept)) {
    for_each_seen(sample.arguments, [&](Seen& value) {
      if (!value.tensor.values || !value.tensor.is_float() || value.key.empty()) return;
      Interval& values = *value.tensor.values;
      auto& groups = by_name[value.key];
      const auto found = std::ranges::find_if(
          groups, [&](const auto& group) { return are_alike(*group.front(), values); });
      (found == groups.end() ? groups.emplace_back() : *found).push_back(&values);
    });
  }
  for (const auto& [name, groups] : by_name) {
    for (const std::vector<Interval*>& group : groups) {
      Interval all = *group.front();
      for (const Interval* each : group) {
        all = {std::min(all.least, each->least), std::max(all.greatest, each->greatest)};
      }
      for (Interval* each : group) *each = all;
    }
  }
}

class CaseWriter {
 public:
  CaseWriter(const Choice& choice, NamedSizes named, const StoreData& store, Draft& draft)
      : choice_(choice), named_(std::move(named)), store_(store), draft_(draft) {}

  DraftCase write(const Sample& sample) {
    for (const auto& [name, size] : named_.dims) made_.dims.push_back({name, size});
    for_each_seen(sample.arguments, [&](const Seen& value) { keep_valid(value.tensor); });
    for_each_seen(sample.arguments, [&](const Seen& value) { drop_needless_min(value); });
    for (const Seen& each : sample.init) made_.init.emplace_back(each.key, plain(each));
    made_.timed = sample.timed;
    for (const Seen& each : sample.arguments) {
      if (each.key == config::kEarlierCalls) {
        write_earlier_calls(each);
        continue;
      }
      made_.inputs.push_back({each.key, fields(each, each.key)});
      draft_.in_order = draft_.in_order || each.passed != Seen::Passed::by_either;
    }
    return std::move(made_);
  }

 private:
  void write_earlier_calls(const Seen& calls) {
    made_.before.emplace();
    for (const Seen& call : calls.items) {
      const Seen& method = call.items.at(0);
      const auto spell = [&](const Seen& item) { return yaml_of(fields(item, item.key)); };
      made_.before->push_back(fmt::format("{}: {}", scalar(method.key), branch(method, spell)));
    }
  }

  /// Integers may be offsets that end at a size, lengths that add up to one, or indices below one.
  void keep_valid(const SeenTensor& tensor) {
    if (tensor.is_float() || tensor.dtype == "bool" || !tensor.values) return;
    const double greatest = tensor.values->greatest;
    double sum = -1;
    if (!tensor.data.empty()) {
      const std::vector<std::int64_t> values = config::parse_data(tensor.data, "").values;
      sum = std::accumulate(values.begin(), values.end(), 0.0);
    }
    std::erase_if(made_.dims, [&](const DraftDim& dim) {
      return static_cast<double>(dim.size) == greatest || static_cast<double>(dim.size) == sum;
    });
    for (DraftDim& dim : made_.dims) {
      if (greatest < 0 || static_cast<double>(dim.size) < greatest) continue;
      dim.min = std::max(dim.min, static_cast<std::int64_t>(greatest) + 1);
    }
  }

  /// The sizes of stored values never vary.
  void drop_needless_min(const Seen& value) {
    for (std::size_t axis = 0; axis < value.tensor.shape.size(); ++axis) {
      for (DraftDim& dim : made_.dims) {
        if (!value.tensor.data.empty() && dim.name == size_of(value, axis, "")) dim.min = 1;
      }
    }
  }

  [[nodiscard]] std::string size_of(const Seen& holder, std::size_t axis,
                                    std::string number) const {
    const auto found = named_.sizes.find({&holder, axis});
    const bool is_named = found != named_.sizes.end() &&
                          std::ranges::count(made_.dims, found->second.name, &DraftDim::name) > 0;
    return is_named ? found->second.text() : std::move(number);
  }

  // NOLINTBEGIN(misc-no-recursion): the observer describes only a few levels.
  template <typename Spell>
  static std::string branch(const Seen& value, const Spell& spell) {
    std::vector<std::string> items;
    items.reserve(value.items.size());
    for (const Seen& item : value.items) {
      items.push_back((has_keys(value) ? scalar(item.key) + ": " : "") + spell(item));
    }
    return has_keys(value) ? "{" + joined(items, ", ") + "}" : "[" + joined(items, ", ") + "]";
  }

  [[nodiscard]] std::string plain(const Seen& value) const {
    switch (value.kind) {
      case Seen::Kind::none:
        return "null";
      case Seen::Kind::flag:
        return lowered(value.text);
      case Seen::Kind::whole:
        return size_of(value, 0, value.text);
      case Seen::Kind::real:
        return real_scalar(value.text);
      case Seen::Kind::text:
        return (reads_as_size(value.text) ? "!!str " : "") + quoted_scalar(value.text);
      case Seen::Kind::literal:
        return replaced(replaced(value.text, "NaN", ".nan"), "Infinity", ".inf");
      default:
        return branch(value, [&](const Seen& item) { return plain(item); });
    }
  }

  Entries fields(const Seen& value, const std::string& name) {
    if (value.kind == Seen::Kind::tensor) return tensor_fields(value, name);
    if (!holds_tensors(value)) return {{"value", plain(value)}};
    const auto spell = [&](const Seen& item) {
      return yaml_of(fields(item, config::is_identifier(item.key) ? item.key : name));
    };
    return {{has_keys(value) ? "map" : "list", branch(value, spell)}};
  }
  // NOLINTEND(misc-no-recursion)

  [[nodiscard]] bool reads_as_size(const std::string& text) const {
    try {
      const std::set<std::string> names = harness::Expression(text).names();
      return std::ranges::any_of(names,
                                 [&](const auto& name) { return draft_.sizes.contains(name); });
    } catch (const harness::ExpressionError&) {
      return false;
    }
  }

  Entries tensor_fields(const Seen& value, const std::string& name) {
    const SeenTensor& tensor = value.tensor;
    std::vector<std::string> shape;
    for (std::size_t axis = 0; axis < tensor.shape.size(); ++axis) {
      shape.push_back(size_of(value, axis, std::to_string(tensor.shape[axis])));
    }
    Entries made{{"shape", "[" + joined(shape, ", ") + "]"}};
    if (!tensor.dtype.empty()) made.emplace_back("dtype", tensor.dtype);
    if (choice_.device == "cuda" && tensor.device == "cpu") made.emplace_back("device", "cpu");
    const bool is_output = tensor.written && !tensor.values;
    if (!is_output) add_values(tensor, name, made);
    if (tensor.written) made.emplace_back("role", is_output ? "out" : "inout");
    if (auto layout = layout_of(tensor, shape); !layout.first.empty()) {
      made.push_back(std::move(layout));
    }
    if (choice_.backward && tensor.is_float() && !tensor.requires_grad && !tensor.written) {
      made.emplace_back("requires_grad", "false");
    }
    return made;
  }

  void add_values(const SeenTensor& tensor, const std::string& name, Entries& made) {
    const Interval values = tensor.values.value_or(Interval{});
    if (tensor.is_float()) {
      made.emplace_back("seen_range", float_range(with_natural_bounds(tensor)));
      if (tensor.is_sorted) made.emplace_back("sorted", "true");
      std::vector<std::string> specials;
      std::ranges::transform(tensor.specials, std::back_inserter(specials), real_scalar);
      if (!specials.empty()) made.emplace_back("extra_values", "[" + joined(specials, ", ") + "]");
    } else if (!tensor.data.empty()) {
      const std::string path =
          store_(fmt::format("{}/{}/{}", kDataFolder, choice_.name, name), tensor.data);
      made_.data.insert(path);
      made.emplace_back("data", path);
    } else {
      made.emplace_back("range",
                        fmt::format("[{:.0f}, {:.0f}]", values.least, values.greatest + 1));
      draft_.notes.insert(fmt::format("`{}` is not stored, so its values are random", name));
    }
  }

  const Choice& choice_;
  NamedSizes named_;
  const StoreData& store_;
  Draft& draft_;
  DraftCase made_;
};

/// The first tensor's shape, and the first settings in which the cases differ: `8x64_mean`.
std::string case_name(const Sample& sample, std::span<const Sample> all) {
  std::vector<std::string> parts;
  for_each_seen(sample.arguments, [&](const Seen& value) {
    const Lengths& shape = value.tensor.shape;
    if (!parts.empty() || shape.empty()) return;
    parts.push_back(fmt::format("{}{}", shape.size() == 1 ? "n" : "", fmt::join(shape, "x")));
  });
  for (const auto member : {&Sample::init, &Sample::arguments}) {
    for (const Seen& value : sample.*member) {
      const auto has_it = [&](const Sample& other) {
        const auto found = std::ranges::find(other.*member, value.key, &Seen::key);
        return found != (other.*member).end() && found->text == value.text;
      };
      if (parts.size() > 2 || value.kind == Seen::Kind::literal || std::ranges::all_of(all, has_it))
        continue;
      std::string part = value.kind == Seen::Kind::text ? value.text : value.key;
      if (value.kind == Seen::Kind::none || value.text == "False") part.insert(0, "no_");
      const bool tells = value.kind != Seen::Kind::whole && value.kind != Seen::Kind::real;
      if (tells && config::is_identifier(part) && part.size() <= kLongestNamePart &&
          std::ranges::count(parts, part) == 0) {
        parts.push_back(part);
      }
    }
  }
  if (sample.is_grown) parts.emplace_back("grown");
  return parts.empty() ? "call" : joined(parts, "_");
}

/// By its module's name where that leads to its file, so that relative imports work.
Entries location_of(const Callee& callee, const std::set<std::string>& top_level) {
  std::string tail = callee.module;
  std::ranges::replace(tail, '.', '/');
  tail += callee.file.filename() == "__init__.py" ? "/__init__.py" : ".py";
  const std::string file = callee.file;
  const std::string& module = callee.exporter.empty() ? callee.module : callee.exporter;
  Entries by_module{{"entry", scalar(module + ":" + callee.name)}};
  if (callee.file.is_absolute()) return by_module;
  if (callee.module.empty() || !("/" + file).ends_with("/" + tail)) {
    return {{"file", scalar(file)}, {"entry", scalar(callee.name)}};
  }
  const std::string folder = file == tail ? "." : file.substr(0, file.size() - tail.size() - 1);
  const bool is_usual = folder == "." || folder == "src";
  if (is_usual && !top_level.contains("python_path")) return by_module;
  return {by_module[0],
          {"python_path", fmt::format("[{}., src]", is_usual ? "" : scalar(folder) + ", ")}};
}

Entries settings_of(const Choice& choice, const std::set<std::string>& top_level) {
  Entries settings = location_of(choice.callee, top_level);
  const auto add = [&](const char* key, const std::string& value, const char* usual) {
    if (value != usual || top_level.contains(key)) settings.emplace_back(key, value);
  };
  add("framework", choice.takes_numpy ? "numpy" : "torch", "torch");
  add("device", choice.device, "cpu");
  // Its kernels ran in Triton's interpreter, and would not run on these tensors without it.
  if (harness::variable("TRITON_INTERPRET") == "1") add("env", "{TRITON_INTERPRET: '1'}", "");
  add("dtypes", "[" + joined(choice.dtypes, ", ") + "]", "[float32]");
  add("backward", choice.backward ? "true" : "false", "false");
  if (choice.training) settings.emplace_back("training", *choice.training ? "true" : "false");
  // A test's sizes were not chosen to be timed.
  add("on_overhead", "note", "fail");
  const std::vector<std::string> usages(choice.usages.begin(), choice.usages.end());
  if (!usages.empty()) settings.emplace_back("seen", "[" + joined(usages, ", ") + "]");
  return settings;
}

}  // namespace

Draft draft_of(Choice choice, const std::set<std::string>& top_level, const StoreData& store) {
  share_ranges(choice);
  for (Sample& sample : choice.samples) {
    mark_init(sample.init);
    mark_objects(sample.arguments);
  }
  Draft draft{.name = choice.name,
              .settings = settings_of(choice, top_level),
              .has_init = choice.callee.needs_construction,
              .sizes = {harness::kBatch}};
  const std::vector<NamedSizes> named = name_sizes(choice);
  for (const NamedSizes& each : named) {
    for (const auto& [name, size] : each.dims) draft.sizes.insert(name);
  }
  const std::span<const Sample> kept = std::span(choice.samples).first(choice.kept);
  std::set<std::string> taken;
  for (std::size_t index = 0; index < kept.size(); ++index) {
    DraftCase made = CaseWriter(choice, named[index], store, draft).write(kept[index]);
    made.name = take_name(case_name(kept[index], kept), taken);
    draft.cases.push_back(std::move(made));
  }
  if (const std::size_t more = choice.samples.size() - choice.kept; more > 0) {
    draft.notes.insert(
        fmt::format("left out {}, past --max-cases", counted(more, "distinct call")));
  }
  if (choice.unwritable > 0) {
    draft.notes.insert("left out " + counted(choice.unwritable, "distinct call") +
                       " that a config cannot hold");
  }
  for (const std::string& why : choice.withheld) draft.notes.insert("left out where " + why);
  return draft;
}

}  // namespace kg::record
