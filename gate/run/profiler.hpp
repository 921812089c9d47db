#pragma once

#include <map>

#include "gate/report/report.hpp"
#include "harness/targets/kernel/kernel_case.hpp"
#include "harness/targets/kernel/kernel_workers.hpp"

namespace kg::run {

/// Profiles cells, and measures the machine's peaks once for each device and dtype.
class Profiler {
 public:
  /// Writes a Chrome trace where `trace` is not empty. Throws Fault.
  report::Profile profile(harness::KernelCase& subject, harness::Side side,
                          harness::Runtime runtime, const report::Cell& cell,
                          const std::filesystem::path& trace = {});

 private:
  std::map<std::string, std::optional<harness::PeakRates>> peaks_;
};

}  // namespace kg::run
