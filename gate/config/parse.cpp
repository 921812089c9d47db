#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "gate/config/config.hpp"
#include "gate/config/keys.hpp"
#include "gate/config/node.hpp"
#include "gate/config/places.hpp"
#include "gate/config/settings.hpp"
#include "gate/config/suite.hpp"
#include "gate/config/text.hpp"
#include "gate/config/validation.hpp"
#include "gate/config/values.hpp"
#include "gate/config/workload.hpp"

namespace kg::config {
namespace {

using harness::Runtime;
using harness::Symbol;
using BatchSizes = std::vector<std::int64_t>;

bool is_among(const keys::Keys& keys, const std::string& key) {
  return std::ranges::find(keys, key) != keys.end();
}

void read_native_entry(const Node& map, const Node& library, harness::Location& location) {
  if (const Node* file = map.find("file")) file->fail("give \"file:\" or \"library:\", not both");
  location.library = read_path(library);
  const Node* entry = map.find("entry");
  if (entry == nullptr) return;
  location.entry.attribute = entry->text("an exported function's name");
  if (!is_identifier(location.entry.attribute))
    entry->fail_expecting("an exported function's name");
}

Symbol read_python_entry(const Node& map) {
  const Node* file = map.find("file");
  const Node* entry = map.find("entry");
  if (file == nullptr && entry == nullptr) {
    map.key_place.fail(fmt::format(
        "kernel {} does not say where it is; give \"file:\", \"entry:\" or \"library:\"",
        in_quotes(map.key)));
  }
  if (file == nullptr) return read_symbol(*entry, {});
  const std::string path = read_path(*file);
  if (!path.ends_with(".py") && path.find(".py:") == std::string::npos) {
    file->fail_expecting(
        "a .py file (compiled code takes \"build:\" and a Python file that loads it, or "
        "\"library:\")");
  }
  Symbol home = read_symbol(*file, {});
  if (entry == nullptr) return home;
  Symbol symbol = read_symbol(*entry, home);
  if (symbol.file != home.file || !home.attribute.empty()) {
    entry->fail("this and \"file:\" both say where the kernel is; drop one of them");
  }
  return symbol;
}

/// The top level's runtimes serve the kernels that they fit; a kernel's own must all fit it.
void settle_runtimes(const Node& map, Kernel& kernel) {
  const bool is_native = !kernel.location.library.empty();
  const Node* own = map.find("runtimes");
  const std::vector<Runtime> runtimes = fitting(kernel, kernel.runtimes);
  if ((own != nullptr && runtimes != kernel.runtimes) || (runtimes.empty() && !is_native)) {
    const Node& place = own == nullptr ? map : *own;
    if (!is_native && kernel.location.framework == harness::Framework::numpy) {
      place.fail(
          "a kernel with \"framework: numpy\" is called as it is; write \"runtimes: [eager]\"");
    }
    place.fail(is_native ? "a kernel with \"library:\" runs only on libtorch"
                         : "libtorch runs only a kernel with \"library:\"");
  }
  kernel.runtimes = is_native ? std::vector{Runtime::libtorch} : runtimes;
}

BatchSizes batch_sizes_for(const harness::Workload& workload, const BatchSizes& given) {
  if (!takes_batch(workload)) return {};
  if (!given.empty() || is_kernelbench(workload)) return given;
  BatchSizes defaults{1, 8, 32};
  const auto batch = std::ranges::find(workload.dims, harness::kBatch, &harness::Dim::name);
  if (batch == workload.dims.end()) return defaults;
  BatchSizes allowed = defaults;
  std::erase_if(allowed, [&](std::int64_t size) { return !allows(*batch, size); });
  // With none left, validation says that the defaults break the constraints.
  return allowed.empty() ? defaults : allowed;
}

/// A size that is new in a case where nothing could use it is misspelt, and would change nothing.
void refuse_unused_sizes(const Node& node, const harness::Workload& workload) {
  const Node* dims = node.find("dims");
  if (dims == nullptr || is_kernelbench(workload) || workload.generator) return;
  for (const char* user : {"inputs", "values", "init", "before", "generator"}) {
    if (node.find(user) != nullptr) return;
  }
  keys::Keys known{harness::kBatch};
  for (const harness::Dim& dim : workload.dims) known.push_back(dim.name);
  dims->allow_only(known);
}

Case read_case(const Node& node, const Symbol& home, harness::Workload workload, BatchSizes given) {
  if (node.kind != Node::Kind::null) node.allow_only(keys::named_case());
  refuse_unused_sizes(node, workload);
  workload.case_name = node.key;
  apply_workload(node, home, workload);
  if (const Node* sizes = node.find("batch_sizes")) given = read_batch_sizes(*sizes);
  const Node* timed = node.find("timed");
  return {workload, batch_sizes_for(workload, given), timed == nullptr || read_flag(*timed)};
}

std::vector<Case> read_cases(const Node& map, const Symbol& home, const BatchSizes& given) {
  harness::Workload workload;
  apply_workload(map, home, workload);
  const Node* named = map.find("cases");
  if (named == nullptr) return {{workload, batch_sizes_for(workload, given)}};
  const auto& entries = named->entries("a map of name: overrides");
  if (entries.empty()) named->fail("there is none; name at least one, or leave the key out");
  if (entries.size() > kMaxCells) named->fail(fmt::format("past the limit of {} cells", kMaxCells));
  named->allow_copies(map.weight - named->weight, entries.size());
  std::vector<Case> cases;
  cases.reserve(entries.size());
  for (const Node& entry : entries) cases.push_back(read_case(entry, home, workload, given));
  return cases;
}

void read_judging(const Node& map, const Symbol& home, harness::RunSettings& settings) {
  if (const Node* reference = map.find("reference"))
    settings.reference = read_symbol(*reference, home);
  if (const Node* compare = map.find("compare")) settings.compare = read_function(*compare, home);
  if (const Node* outputs = map.find("outputs")) {
    for (const Node& item : outputs->items()) {
      settings.outputs.push_back(item.text("an output's index or key"));
    }
    if (settings.outputs.empty())
      outputs->fail("the list is empty; leave the key out to check all");
  }
}

Kernel read_kernel(const Node& map, Settings settings) {
  if (map.key == "*")
    map.key_place.fail("\"*\" means every kernel in --accept; choose another name");
  if (is_among(keys::kernel(), map.key) && map.find("file") == nullptr &&
      map.find("entry") == nullptr && map.find("library") == nullptr) {
    map.key_place.fail(fmt::format("{} stands where a kernel's name should; indent it under one",
                                   in_quotes(map.key)));
  }
  map.allow_only(keys::kernel());
  apply_settings(map, settings);
  Kernel& kernel = settings.kernel;
  kernel.name = map.key;
  const Node* library = map.find("library");
  if (library == nullptr) {
    kernel.location.entry = read_python_entry(map);
  } else {
    read_native_entry(map, *library, kernel.location);
  }
  settle_runtimes(map, kernel);
  read_judging(map, kernel.location.entry, kernel.settings);
  kernel.cases = read_cases(map, kernel.location.entry, settings.batch_sizes);
  for (const Case& each : kernel.cases) {
    if (library != nullptr && is_kernelbench(each.workload)) library->fail("it needs \"inputs:\"");
  }
  return std::move(kernel);
}

void validate_at(const Node& map, const Kernel& kernel, Totals& totals) {
  try {
    totals.add(kernel);
    validate(kernel);
  } catch (const InvalidKernel& invalid) {
    const Node* inputs = map.find("inputs");
    const Node* input = inputs == nullptr ? nullptr : inputs->find(invalid.input);
    (input == nullptr ? map : *input).key_place.fail(invalid.what());
  }
}

/// Refuses unknown keys, and gives the weight of the settings, which each kernel will copy.
std::size_t check_top_level(const Node& root) {
  std::size_t weight = 0;
  for (const Node& entry : root.entries("a map with \"kernels:\" (kernelgate init writes one)")) {
    const bool holds_anchors = entry.key.starts_with("x-") || entry.key.starts_with('.');
    if (holds_anchors || is_among({"on_uncovered", "coverage_paths", "kernels", "suites",
                                   "calls_from", "calls_budget", "$schema"},
                                  entry.key))
      continue;
    if (is_among(keys::settings(), entry.key)) {
      weight += entry.weight;
    } else if (is_among(keys::kernel(), entry.key)) {
      entry.key_place.fail(in_quotes(entry.key) +
                           " belongs to one kernel; put it under \"kernels:\" and a name");
    } else {
      entry.fail_as_unknown_key(keys::top_level());
    }
  }
  return weight;
}

/// Each will copy settings of this weight.
std::span<const Node> entries_under(const Node& root, const char* key, const char* noun,
                                    std::size_t inherited_weight) {
  const Node* map = root.find(key);
  if (map == nullptr || (map->children.empty() && map->scalar.empty())) return {};
  const auto& entries =
      map->entries(fmt::format("a map from each {}'s name to its description", noun));
  map->allow_copies(inherited_weight, std::min(entries.size(), kMaxCells));
  return entries;
}

}  // namespace

Config parse(std::string_view text, const std::string& origin) {
  return parse_in("", text, origin);
}

Config parse_in(const std::string& folder, std::string_view text, const std::string& origin) {
  const Node root = load(text, origin, folder);
  const std::size_t inherited_weight = check_top_level(root);
  const auto kernels = entries_under(root, "kernels", "kernel", inherited_weight);
  const auto suites = entries_under(root, "suites", "suite", inherited_weight);
  const Node* calls_from = root.find("calls_from");
  if (kernels.empty() && suites.empty() && calls_from == nullptr) {
    const Node* empty = root.find("kernels");
    (empty == nullptr ? root.place : empty->key_place)
        .fail(
            "the config names no kernel; add one under \"kernels:\", or a suite under \"suites:\", "
            "or a command as \"calls_from:\"");
  }
  Settings settings;
  if (!folder.empty())
    settings.kernel.location = {.python_path = {folder, folder + "/src"}, .folder = folder};
  apply_settings(root, settings);
  Config config;
  auto& budget = settings.kernel.thresholds.own_time_budget;
  config.time_budget = budget.value_or(config.time_budget);
  budget.reset();
  config.calls.settings = settings.kernel;
  if (calls_from != nullptr) config.calls.command = calls_from->text("a shell command");
  if (const Node* limit = root.find("calls_budget")) config.calls.budget = read_duration(*limit);
  apply_coverage(root, config);

  Totals totals;
  for (const Node& entry : kernels) {
    config.kernels.push_back(read_kernel(entry, settings));
    validate_at(entry, config.kernels.back(), totals);
    config.kernels.back().omits_build =
        root.find("build") == nullptr && entry.find("build") == nullptr;
  }
  for (const Node& entry : suites) {
    if (std::ranges::count(kernels, entry.key, &Node::key) > 0) {
      entry.key_place.fail(in_quotes(entry.key) + " names a kernel too; rename one of them");
    }
    if (++totals.cells > kMaxCells)
      entry.fail(fmt::format("past the limit of {} cells", kMaxCells));
    config.kernels.push_back(read_suite(entry, settings));
  }
  return config;
}

}  // namespace kg::config
