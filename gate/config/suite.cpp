#include "gate/config/suite.hpp"

#include <fmt/format.h>

#include <algorithm>

#include "gate/config/keys.hpp"
#include "gate/config/text.hpp"
#include "gate/config/values.hpp"

namespace kg::config {
namespace {

using harness::SuiteFormat;

const Node& required_of_suite(const Node& map, const char* key, std::string_view mend) {
  const Node* found = map.find(key);
  if (found != nullptr) return *found;
  map.key_place.fail(fmt::format("suite {} has no \"{}:\"; {}", in_quotes(map.key), key, mend));
}

SuiteFormat read_suite_format(const Node& node) {
  const auto& names = harness::kSuiteFormatNames;
  const std::string name = read_choice(node, {names.begin(), names.end()});
  return static_cast<SuiteFormat>(std::ranges::find(names, name) - names.begin());
}

std::vector<Band> read_bands(const Node& node) {
  std::vector<Band> bands;
  for (const Node& entry : node.entries("a map of pattern: band, such as \"BM_Io*\": 10%")) {
    const double band = read_fraction(entry);
    if (band <= 0 || band >= 1) entry.fail_expecting("above 0% and below 100%");
    bands.push_back({entry.key, band});
  }
  return bands;
}

harness::SuiteSpec read_suite_spec(const Node& map) {
  harness::SuiteSpec spec;
  spec.command = required_of_suite(map, "command", "give the one that runs its benchmarks")
                     .text("a shell command");
  spec.format = read_suite_format(required_of_suite(
      map, "format", "write google_benchmark, nvbench, pytest, json or wall_time"));
  if (const Node* test = map.find("test")) spec.test = test->text("a shell command");
  if (const Node* files = map.find("benchmark_files")) {
    for (const Node& item : files->items()) spec.benchmark_files.push_back(read_path(item));
  }
  if (const Node* skip = map.find("skip")) {
    for (const Node& item : skip->items()) spec.skip.push_back(item.text("a benchmark's name"));
  }
  if (const Node* flag = map.find("try_new_on_base")) spec.try_new_on_base = read_flag(*flag);
  if (const Node* flag = map.find("compare_results")) spec.compare_results = read_flag(*flag);
  return spec;
}

}  // namespace

const keys::Keys& keys::suite() {
  static const Keys keys{"command",        "format",          "test",         "benchmark_files",
                         "skip",           "try_new_on_base", "noise_bands",  "compare_results",
                         "build",          "python",          "python_path",  "env",
                         "paths",          "device",          "threads",      "tolerance",
                         "noise_band",     "confidence",      "on_undecided", "time_budget",
                         "call_timeout",   "build_timeout",   "memory_limit", "cost",
                         "skip_unchanged", "max_doubt",       "keep_build"};
  return keys;
}

Kernel read_suite(const Node& map, Settings settings) {
  if (map.key == "*") map.key_place.fail("\"*\" means everything in --accept; choose another name");
  if (!map.is_map() && std::ranges::count(keys::suite(), map.key) > 0) {
    map.key_place.fail(fmt::format("{} stands where a suite's name should; indent it under one",
                                   in_quotes(map.key)));
  }
  map.allow_only(keys::suite());
  apply_settings(map, settings);
  Kernel& kernel = settings.kernel;
  kernel.name = map.key;
  kernel.cases = {Case{}};
  kernel.suite = {.spec = read_suite_spec(map)};
  if (const Node* bands = map.find("noise_bands")) kernel.suite->bands = read_bands(*bands);
  return std::move(kernel);
}

double noise_band_of(const Kernel& kernel, std::string_view case_name) {
  if (kernel.suite) {
    for (const Band& band : kernel.suite->bands) {
      if (harness::fits_pattern(band.pattern, case_name)) return band.noise_band;
    }
  }
  return kernel.thresholds.noise_band;
}

}  // namespace kg::config
