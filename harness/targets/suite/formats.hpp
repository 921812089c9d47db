#pragma once

#include "harness/targets/suite/driver.hpp"

namespace kg::harness {

/// All that differs between formats, outside their drivers.
struct FormatTraits {
  std::unique_ptr<Driver> (*driver)(const SuiteSpec& spec, std::uint64_t seed) = nullptr;
  /// Whether it tells which file holds each benchmark, and runs those files with no build between.
  bool knows_its_files = false;
  /// Whether it hands over what each benchmark computed.
  bool gives_results = false;
};

const FormatTraits& format_of(const SuiteSpec& spec);

}  // namespace kg::harness
