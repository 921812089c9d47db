#include "harness/targets/suite/formats.hpp"

namespace kg::harness {

const FormatTraits& format_of(const SuiteSpec& spec) {
  static const std::map<SuiteFormat, FormatTraits> kFormats{
      {SuiteFormat::google_benchmark, {.driver = google_benchmark_driver}},
      {SuiteFormat::nvbench, {.driver = nvbench_driver}},
      {SuiteFormat::pytest,
       {.driver = pytest_driver, .knows_its_files = true, .gives_results = true}},
      {SuiteFormat::json, {.driver = json_driver}},
      {SuiteFormat::wall_time, {.driver = wall_time_driver}}};
  return kFormats.at(spec.format);
}

}  // namespace kg::harness
