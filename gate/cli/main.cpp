#include <sys/prctl.h>

#include <iostream>

#include "gate/cli/commands.hpp"
#include "gate/support/errors.hpp"
#include "harness/process/waiting.hpp"

namespace {

void add_commands(const kg::cli::Command& program) {
  using namespace kg::cli;
  add_check(program);
  add_verify(program);
  add_compare(program);
  add_selfcheck(program);
  add_profile(program);
  add_record(program);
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
}

int exit_code_of(int argc, char** argv) {
  try {
    return kg::cli::dispatch(argc, argv, add_commands);
  } catch (const kg::harness::Interrupted& interrupted) {
    std::cerr << "kernelgate: interrupted\n";
    return 128 + interrupted.signal;
  } catch (const kg::UsageError& error) {
    std::cerr << "kernelgate: " << error.what() << '\n';
    return kg::kExitUsage;
  } catch (const std::exception& error) {
    std::cerr << "kernelgate: " << error.what() << '\n';
    return kg::kExitNoVerdict;
  }
}

}  // namespace

int main(int argc, char** argv) {
  // Keeps the same user's workers from reading tokens and seeds out of /proc.
  prctl(PR_SET_DUMPABLE, 0);
  kg::harness::catch_interrupts();
  return exit_code_of(argc, argv);
}
