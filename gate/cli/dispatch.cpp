#include "gate/cli/dispatch.hpp"

#include <iostream>
#include <sstream>

#include "gate/cli/commands.hpp"
#include "gate/report/version.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/text.hpp"

namespace kg::cli {

int dispatch(std::span<char*> line) {
  CLI::App program("Is a changed kernel still right, and is it faster, the same or slower?",
                   "kernelgate");
  program.set_version_flag("--version", std::string("kernelgate ") + kVersion);
  program.require_subcommand(0, 1);
  program.footer("Exit codes: 0 pass, 1 the change fails, 2 bad usage or config, 3 no verdict.");
  add_check(program, line);
  add_verify(program, line);
  add_compare(program);
  add_selfcheck(program);
  add_profile(program);
  add_record(program, line);
  add_init(program);
  add_post(program);
  add_sync(program);
  add_history(program);
  add_bisect(program);
  add_report(program);
  add_merge(program);
  add_cost(program);
  add_optimize(program);
  add_audit(program);
  // A repeatable option takes one word each time, and leaves the next to a positional argument.
  for (CLI::App* command : program.get_subcommands({})) {
    for (CLI::Option* option : command->get_options()) {
      if (option->nonpositional()) option->allow_extra_args(false);
    }
  }
  try {
    program.parse(static_cast<int>(line.size()), line.data());
  } catch (const CLI::RuntimeError& done) {
    return done.get_exit_code();
  } catch (const CLI::ParseError& error) {
    std::ostringstream refusal;
    const int code = program.exit(error, std::cout, refusal);
    for (const std::string& each : plain_lines(refusal.str())) std::cerr << each << '\n';
    return code == 0 ? kExitPass : kExitUsage;
  }
  std::cerr << program.help();
  return kExitUsage;
}

}  // namespace kg::cli
