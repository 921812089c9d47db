#include <memory>

#include "gate/cli/ci.hpp"
#include "gate/cli/commands.hpp"
#include "gate/forge/event.hpp"
#include "gate/report/errors.hpp"
#include "gate/report/json.hpp"

namespace kg::cli {

void add_post(const Command& program) {
  struct Options {
    std::string report;
    PostOptions posting{.post = true};
  };
  const auto options = std::make_shared<Options>();
  const Command command = program.subcommand(
      "post", "Publish a saved report on the CI event's commit and pull request");
  command.required("report", "REPORT.json", options->report, "What `check --json` wrote");
  options->posting.add_settings(command);
  command.footer(
      "The file is treated as untrusted: it has no say in where the report goes.\n"
      "Exit codes: 0 published, whatever its verdict; 2 bad usage or file; 3 not published.");
  command.action([options] {
    options->posting.prepare();
    forge::refuse_unsafe_trigger();
    return options->posting.publish(report::load(options->report)) ? kExitPass : kExitNoVerdict;
  });
}

}  // namespace kg::cli
