#include <memory>

#include "gate/cli/commands.hpp"
#include "gate/cli/outputs.hpp"
#include "gate/report/json.hpp"
#include "gate/support/errors.hpp"

namespace kg::cli {
namespace {

struct ReportOptions {
  std::string file;
  bool exit_code = false;
  Outputs outputs;
};

int render_again(const ReportOptions& options) {
  options.outputs.prepare();
  const report::Report report = report::load(options.file);
  const bool all_written = options.outputs.write_files(report);
  options.outputs.print(report);
  if (options.exit_code && exit_code_of(report) != kExitPass) return exit_code_of(report);
  return all_written ? kExitPass : kExitNoVerdict;
}

}  // namespace

void add_report(CLI::App& program) {
  const auto options = std::make_shared<ReportOptions>();
  CLI::App& command = *program.add_subcommand("report", "Show a saved report again, in any format");
  command.add_option("report", options->file, "A report from `check --json`")
      ->option_text("REPORT.json")
      ->required();
  options->outputs.add_options(command);
  command.add_flag("--exit-code", options->exit_code,
                   "Exit as the saved run did, in place of 0 for any report that was shown");
  command.footer("With no file to write, it prints to the terminal.");
  set_action(command, [options] { return render_again(*options); });
}

}  // namespace kg::cli
