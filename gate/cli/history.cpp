#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <memory>
#include <set>

#include "gate/cli/commands.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/store_options.hpp"
#include "gate/config/config.hpp"
#include "gate/history/views.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "gate/support/format.hpp"

namespace kg::cli {
namespace {

struct HistoryOptions {
  StoreOptions store;
  std::vector<std::string> kernels;
  int last = 20;
  std::optional<std::string> html;
  std::optional<std::string> json;
};

void keep_only(std::vector<history::Trend>& trends, const std::vector<std::string>& kernels) {
  if (kernels.empty()) return;
  std::set<std::string> known;
  for (const history::Trend& trend : trends) known.insert(trend.kernel);
  for (const std::string& kernel : kernels) {
    if (known.contains(kernel)) continue;
    throw UsageError(plain_text(
        fmt::format("the history has no kernel \"{}\"{}", kernel,
                    known.empty() ? "; run `kernelgate sync` after a merge"
                                  : config::suggestion(kernel, {known.begin(), known.end()}))));
  }
  std::erase_if(trends, [&](const history::Trend& trend) {
    return std::ranges::count(kernels, trend.kernel) == 0;
  });
}

int show_history(const HistoryOptions& options) {
  if (options.last < 1) throw UsageError("--last takes a number of merges, 1 or more");
  bool stdout_taken = false;
  for (const auto& file : {options.html, options.json}) {
    if (!file) continue;
    require_writable(*file);
    stdout_taken = stdout_taken || is_standard_output(*file);
  }
  const auto repository = git::Repository::containing(std::filesystem::current_path());
  const history::Contents contents = options.store.open(repository).read();
  for (const std::string& problem : contents.problems) say("warning: " + problem);
  std::vector<history::Trend> trends = history::trends_of(contents.records);
  keep_only(trends, options.kernels);

  if (options.html) write_file(*options.html, history::page(trends, contents.problems));
  if (options.json) write_file(*options.json, history::to_json(trends, contents.problems));
  if (trends.empty()) {
    std::cerr << "Nothing is recorded on the branch " << plain_text(options.store.branch)
              << ". Run `kernelgate sync` after a merge.\n";
    return contents.problems.empty() ? kExitPass : kExitNoVerdict;
  }
  if (!stdout_taken) std::cout << history::terminal(trends, options.last, use_colour());
  return kExitPass;
}

}  // namespace

void add_history(CLI::App& program) {
  const auto options = std::make_shared<HistoryOptions>();
  CLI::App& command = *program.add_subcommand(
      "history", "Show each kernel's trend over the merges that `sync` recorded");
  command.add_option("--kernel", options->kernels, "Only this kernel. Repeatable")
      ->option_text("NAME");
  command.add_option("--last", options->last, "How many merges the terminal shows (default: 20)")
      ->option_text("N");
  command.add_option("--html", options->html, "Write one self-contained page, fit for Pages")
      ->option_text("FILE");
  command.add_option("--json", options->json, "Write the trends as JSON (- for stdout)")
      ->option_text("FILE");
  options->store.add_options(command);
  command.footer("Exit codes: 0 shown, whatever the trend; 2 bad usage; 3 not read.");
  set_action(command, [options] { return show_history(*options); });
}

}  // namespace kg::cli
