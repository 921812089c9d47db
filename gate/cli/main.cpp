#include <sys/prctl.h>

#include <iostream>

#include "gate/cli/console.hpp"
#include "gate/cli/dispatch.hpp"
#include "gate/forge/site.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/secrets.hpp"
#include "harness/process/waiting.hpp"

namespace {

void take_tokens() {
  const kg::harness::Environment environment = kg::harness::current_environment();
  const kg::forge::Site site = kg::forge::site_from(environment);
  std::vector<std::string> secrets = kg::secrets_among(environment);
  for (std::string& secret : secrets_of(site)) secrets.push_back(std::move(secret));
  kg::set_secrets(std::move(secrets));
  kg::git::set_logins(reading_logins_to(site));
}

int exit_code_of(int argc, char** argv) {
  try {
    take_tokens();
    return kg::cli::dispatch({argv, argv + argc});
  } catch (const kg::UsageError& error) {
    kg::cli::say_lines(error.what());
    return kg::kExitUsage;
  } catch (const std::exception& error) {
    kg::cli::say_lines(error.what());
    return kg::kExitNoVerdict;
  }
}

}  // namespace

int main(int argc, char** argv) {
  // Keeps the same user's workers from reading tokens and seeds out of /proc.
  prctl(PR_SET_DUMPABLE, 0);
  kg::harness::catch_interrupts();
  try {
    const int code = exit_code_of(argc, argv);
    // A command that never waits does not notice a signal, or takes it for a failed read.
    kg::harness::throw_if_interrupted();
    return code;
  } catch (const kg::harness::Interrupted& interrupted) {
    std::cerr << "kernelgate: interrupted\n";
    return kg::harness::kExitAfterSignal + interrupted.signal;
  }
}
