#include "gate/render/cost.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <memory>

#include "gate/cli/commands.hpp"
#include "gate/config/config.hpp"
#include "gate/report/json.hpp"
#include "gate/report/queries.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"
#include "gate/support/units.hpp"

namespace kg::cli {
namespace {

struct CostOptions {
  std::optional<std::string> spend;
  std::optional<std::string> share;
  std::optional<std::string> speedup;
  std::optional<std::string> report;
  std::optional<std::string> kernel;
  std::optional<std::string> currency;
  std::optional<std::string> period;
};

std::optional<Quantity> quantity_in(const std::string& given) {
  const std::vector<Quantity> terms = quantities_in(without_digit_groups(given));
  return terms.size() == 1 ? std::optional(terms.front()) : std::nullopt;
}

[[noreturn]] void refuse(const char* option, const std::string& given, const std::string& mend) {
  throw UsageError(fmt::format("{} \"{}\" {}", option, plain_text(given), mend));
}

void read_spend(const std::string& given, report::CostBasis& basis) {
  std::string amount = given;
  for (const std::string_view symbol : {"$", "€", "£", "¥"}) {
    if (!amount.starts_with(symbol)) continue;
    basis.currency = symbol;
    amount.erase(0, symbol.size());
  }
  const std::optional<Quantity> spend = quantity_in(amount);
  if (!spend || !(spend->unit.empty() || spend->unit == "k" || spend->unit == "m")) {
    refuse("--spend", given, "is not an amount of money; write it as 10000 or 10k");
  }
  basis.spend = spend->number * (spend->unit == "k" ? 1e3 : 1) * (spend->unit == "m" ? 1e6 : 1);
  if (basis.spend > 1e15) refuse("--spend", given, "is past the limit of 1e15");
}

double read_share(const std::string& given) {
  const std::optional<Quantity> share = quantity_in(given);
  if (share && share->unit.empty() && share->number > 1 && share->number <= 100) {
    refuse("--share", given,
           fmt::format("is more than the whole spend; write {:g}% or {:g}", share->number,
                       share->number / 100));
  }
  if (share && share->unit.empty() && share->number <= 1) return share->number;
  if (share && share->unit == "%" && share->number <= 100) return share->number / 100;
  refuse("--share", given, "is not a share from 0% to 100%; write it as 40% or 0.4");
}

report::CostSpeedup read_speedup(const std::string& given) {
  const std::optional<Quantity> speedup = quantity_in(given);
  if (!speedup || speedup->number < 1e-9 ||
      !(speedup->unit.empty() || speedup->unit == "x" || speedup->unit == "×")) {
    refuse("--speedup", given,
           "is not a ratio above zero; write old time over new, as 3.38 or 3.38x");
  }
  return {speedup->number, speedup->number, speedup->number};
}

/// The config's figures, where there are any, under the command line's.
report::CostBasis basis_of(const CostOptions& options,
                           std::optional<report::CostBasis> configured) {
  report::CostBasis basis = std::move(configured).value_or(report::CostBasis{});
  if (options.spend) read_spend(*options.spend, basis);
  if (options.share) basis.share = read_share(*options.share);
  basis.currency = options.currency.value_or(basis.currency);
  basis.period = options.period.value_or(basis.period);
  return basis;
}

std::vector<report::Kernel> chosen_kernels(const CostOptions& options,
                                           const report::Report& report) {
  std::vector<report::Kernel> kernels = report::kernels_of(report);
  if (options.kernel) {
    std::vector<std::string> names;
    names.reserve(kernels.size());
    for (const report::Kernel& kernel : kernels) names.push_back(kernel.name);
    std::erase_if(kernels, [&](const auto& kernel) { return kernel.name != *options.kernel; });
    if (kernels.empty()) {
      throw UsageError(plain_text(fmt::format("the report has no kernel \"{}\"{}", *options.kernel,
                                              config::suggestion(*options.kernel, names))));
    }
  }
  if (!options.spend) std::erase_if(kernels, [](const auto& kernel) { return !kernel.cost; });
  if (kernels.empty()) {
    throw UsageError(options.spend ? "the report holds no kernel; give --speedup in its place"
                                   : "the report holds no `cost:` from the config; give --spend");
  }
  return kernels;
}

std::string why_no_figure(const report::Index& index, const std::string& kernel) {
  if (!report::is_right(index, kernel)) return "it failed a check, so its speed is worth nothing";
  return "no cell was shown to be faster or slower, so there is no saving to work out";
}

std::string from_report(const CostOptions& options, const report::Report& report) {
  std::vector<std::string> parts;
  std::size_t figures = 0;
  const report::Index index(report);
  for (const report::Kernel& kernel : chosen_kernels(options, report)) {
    const report::CostBasis basis = basis_of(options, kernel.cost);
    const std::optional<report::CostSpeedup> speedup = report::kernel_speedup(index, kernel.name);
    if (!speedup) {
      parts.push_back(plain_text(kernel.name + ": " + why_no_figure(index, kernel.name)) + ".\n");
      continue;
    }
    const bool many = report::cells_of(index, kernel.name).size() > 1;
    parts.push_back(fmt::format("{}{}\n{}", plain_text(kernel.name),
                                many ? ", with its spend spread evenly over its timed cells" : "",
                                render::cost_text(basis, *speedup)));
    ++figures;
  }
  if (figures > 1 && (options.spend || options.share)) {
    parts.emplace_back(
        "Each kernel was given the same figures, so do not add these up: see --kernel.\n");
  }
  return joined(parts, "\n");
}

int show_cost(const CostOptions& options) {
  if (options.speedup.has_value() == options.report.has_value()) {
    throw UsageError("give either --speedup or --report, as in: cost --spend 10000 --speedup 3.38");
  }
  if (options.report) {
    std::cout << from_report(options, report::load(*options.report));
  } else if (options.speedup) {
    if (!options.spend) throw UsageError("--speedup needs --spend, such as --spend 10000");
    if (options.kernel) throw UsageError("--kernel picks from a report; give --report or drop it");
    std::cout << render::cost_text(basis_of(options, std::nullopt), read_speedup(*options.speedup));
  }
  return kExitPass;
}

}  // namespace

void add_cost(CLI::App& program) {
  const auto options = std::make_shared<CostOptions>();
  CLI::App& command = *program.add_subcommand("cost", "Work out what a speedup saves");
  command.add_option("--spend", options->spend, "What you spend in a period, such as 10000")
      ->option_text("AMOUNT");
  command
      .add_option("--share", options->share, "The kernel's part of it, such as 40% (default: all)")
      ->option_text("SHARE");
  command.add_option("--speedup", options->speedup, "Old time over new, such as 3.38")
      ->option_text("RATIO");
  command
      .add_option("--report", options->report,
                  "Take the speedup, its interval and any `cost:` from a JSON report")
      ->option_text("FILE");
  command.add_option("--kernel", options->kernel, "Only this kernel of the report")
      ->option_text("NAME");
  command.add_option("--currency", options->currency, "A sign or a code (default: $)")
      ->option_text("TEXT");
  command.add_option("--period", options->period, "What the spend covers (default: month)")
      ->option_text("TEXT");
  command.footer("The saving is spend x share x (1 - 1/speedup): arithmetic, not a promise.");
  set_action(command, [options] { return show_cost(*options); });
}

}  // namespace kg::cli
