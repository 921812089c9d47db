#include "gate/cli/selection_options.hpp"

#include <sstream>

#include "gate/support/errors.hpp"

namespace kg::cli {
namespace {

/// `--batch-size 1,8` is `--batch-size 1 --batch-size 8`.
std::vector<std::string> split_at_commas(const std::vector<std::string>& values,
                                         const std::string& option) {
  std::vector<std::string> items;
  for (const std::string& value : values) {
    const std::size_t before = items.size();
    std::istringstream parts(value);
    for (std::string part; std::getline(parts >> std::ws, part, ',');) items.push_back(part);
    // An unset shell variable must not widen the selection to everything.
    if (items.size() == before)
      throw UsageError(option + " is empty; give a value or leave it out");
  }
  return items;
}

}  // namespace

void SelectionOptions::add_options(CLI::App& command) {
  command.add_option("--config", config_, "Use this config in place of kernelgate.yml")
      ->option_text("FILE");
  command.add_option("--kernel", selection_.kernels, "Only this kernel (repeatable)")
      ->option_text("NAME");
  command
      .add_option("--runtime", selection_.runtimes,
                  "Use this runtime in place of the config's (repeatable)")
      ->option_text("NAME");
  command
      .add_option("--dtype", selection_.dtypes,
                  "Use this dtype in place of the config's (repeatable)")
      ->option_text("NAME");
  command
      .add_option("--batch-size", selection_.batch_sizes,
                  "Use this batch size in place of the config's (repeatable)")
      ->option_text("N");
  command
      .add_option(
          "--time-budget", selection_.time_budget,
          "The time for sampling, such as 90s or 10m. A cell that looks slower may overrun it")
      ->option_text("TIME");
}

void SelectionOptions::apply_to(run::Request& request) const {
  if (config_) {
    if (config_->empty()) throw UsageError("--config is empty; name a file or leave it out");
    request.config = std::filesystem::absolute(*config_);
  }
  request.folder = std::filesystem::current_path();
  // Only the config can tell a list from a name that holds a comma.
  split_at_commas(selection_.kernels, "--kernel");
  request.selection = {.kernels = selection_.kernels,
                       .runtimes = split_at_commas(selection_.runtimes, "--runtime"),
                       .dtypes = split_at_commas(selection_.dtypes, "--dtype"),
                       .batch_sizes = split_at_commas(selection_.batch_sizes, "--batch-size"),
                       .time_budget = selection_.time_budget};
}

}  // namespace kg::cli
