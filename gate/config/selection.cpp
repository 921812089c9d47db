#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "gate/config/config.hpp"
#include "gate/config/validation.hpp"
#include "gate/config/values.hpp"
#include "gate/config/workload.hpp"

namespace kg::config {
namespace {

Node argument(const std::string& option, const std::vector<std::string>& values) {
  return Node::argument(option, fmt::format("{}", fmt::join(values, ",")));
}

/// A kernel that none of the runtimes fits keeps its own, unless that is true of them all.
void override_runtimes(const Node& given, std::vector<Kernel>& kernels) {
  const std::vector<harness::Runtime> runtimes = read_runtimes(given);
  bool any_fits = kernels.empty();
  for (Kernel& kernel : kernels) {
    if (auto fit = fitting(kernel, runtimes); !fit.empty()) {
      kernel.runtimes = std::move(fit);
      any_fits = true;
    }
  }
  if (!any_fits)
    given.fail("fits no kernel: libtorch runs those with \"library:\", and only it does");
}

void override_batch_sizes(const Node& given, std::vector<Kernel>& kernels) {
  const std::vector<std::int64_t> sizes = read_batch_sizes(given);
  for (Kernel& kernel : kernels) {
    for (Case& each : kernel.cases) {
      if (takes_batch(each.workload)) each.batch_sizes = sizes;
    }
  }
}

}  // namespace

Config overridden(Config config, const Selection& selection) {
  if (!selection.runtimes.empty()) {
    override_runtimes(argument("--runtime", selection.runtimes), config.kernels);
  }
  if (!selection.batch_sizes.empty()) {
    override_batch_sizes(argument("--batch-size", selection.batch_sizes), config.kernels);
  }
  if (!selection.dtypes.empty()) {
    const auto dtypes = read_dtypes(argument("--dtype", selection.dtypes));
    for (Kernel& kernel : config.kernels) kernel.dtypes = dtypes;
  }
  if (selection.time_budget) {
    config.time_budget = read_duration(Node::argument("--time-budget", *selection.time_budget));
    for (Kernel& kernel : config.kernels) kernel.thresholds.own_time_budget.reset();
  }
  Totals totals;
  for (const Kernel& kernel : config.kernels) {
    // An override need not suit a kernel that will not run.
    if (!selection.kernels.empty() && std::ranges::count(selection.kernels, kernel.name) == 0)
      continue;
    if (kernel.suite) continue;
    totals.add(kernel);
    validate(kernel);
  }
  return config;
}

}  // namespace kg::config
