#include "gate/optimize/audit.hpp"

#include <iostream>
#include <memory>

#include "gate/cli/commands.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/format.hpp"

namespace kg::cli {
namespace {

struct AuditOptions {
  std::string revision = "HEAD";
  std::optional<std::string> log;
};

int run_audit(const AuditOptions& options) {
  using namespace optimize;
  const auto repository = git::Repository::containing(std::filesystem::current_path());
  const std::string commit = repository.commit(options.revision);
  const Audit result =
      options.log ? audit(repository, commit, Transcript::read(*options.log))
                  : audit_against_any(repository, commit, transcripts_in(log_folder(repository)));
  std::cout << (result.passed ? "PASS " : "FAIL ") << plain_text(result.finding) << '\n';
  return result.passed ? kExitPass : kExitFail;
}

}  // namespace

void add_audit(CLI::App& program) {
  const auto options = std::make_shared<AuditOptions>();
  CLI::App& command = *program.add_subcommand(
      "audit", "Check that a commit holds, byte for byte, what the model wrote");
  command.add_option("commit", options->revision, "The commit to check (default: HEAD)")
      ->option_text("REV");
  command.add_option("--log", options->log, "The run log (default: found in this clone)")
      ->option_text("FILE");
  command.footer("Exit codes: 0 the same, 1 different, 2 no run log for that commit.");
  set_action(command, [options] { return run_audit(*options); });
}

}  // namespace kg::cli
