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

void add_audit(const Command& program) {
  const auto options = std::make_shared<AuditOptions>();
  const Command command =
      program.subcommand("audit", "Check that a commit holds, byte for byte, what the model wrote");
  command.option("commit", "REV", options->revision, "The commit to check (default: HEAD)");
  command.option("--log", "FILE", options->log, "The run log (default: found in this clone)");
  command.footer("Exit codes: 0 the same, 1 different, 2 no run log for that commit.");
  command.action([options] { return run_audit(*options); });
}

}  // namespace kg::cli
