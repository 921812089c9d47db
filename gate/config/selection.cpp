#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "gate/config/config.hpp"
#include "gate/config/validation.hpp"
#include "gate/config/values.hpp"
#include "gate/config/workload.hpp"
#include "gate/support/text.hpp"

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

std::vector<std::string> names_in(const Selection& selection,
                                  const std::vector<std::string>& known) {
  std::vector<std::string> names;
  for (const std::string& given : selection.kernels) {
    const bool is_whole = std::ranges::count(known, given) > 0;
    for (const std::string& name : is_whole ? std::vector{given} : split(given, ',')) {
      names.push_back(is_whole ? name : trimmed(name));
    }
  }
  return names;
}

Config overridden(Config config, const Selection& selection) {
  if (!selection.runtimes.empty()) {
    const Node given = argument("--runtime", selection.runtimes);
    override_runtimes(given, config.kernels);
    if (auto fit = fitting(config.calls.settings, read_runtimes(given)); !fit.empty()) {
      config.calls.settings.runtimes = std::move(fit);
    }
  }
  if (!selection.batch_sizes.empty()) {
    override_batch_sizes(argument("--batch-size", selection.batch_sizes), config.kernels);
  }
  if (!selection.dtypes.empty()) {
    const auto dtypes = read_dtypes(argument("--dtype", selection.dtypes));
    for (Kernel& kernel : config.kernels) kernel.dtypes = dtypes;
    config.calls.settings.dtypes = dtypes;
  }
  if (selection.time_budget) {
    config.time_budget = read_duration(Node::argument("--time-budget", *selection.time_budget));
    for (Kernel& kernel : config.kernels) kernel.thresholds.own_time_budget.reset();
  }
  if (selection.calls_budget) {
    config.calls.budget = read_duration(Node::argument("--calls-budget", *selection.calls_budget));
  }
  Totals totals;
  for (const Kernel& kernel : config.kernels) {
    // An override need not suit a kernel that will not run.
    const std::vector<std::string> wanted = names_in(selection, {kernel.name});
    if (!wanted.empty() && std::ranges::count(wanted, kernel.name) == 0) continue;
    if (kernel.suite) continue;
    totals.add(kernel);
    validate(kernel);
  }
  return config;
}

}  // namespace kg::config
