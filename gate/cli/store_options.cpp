#include "gate/cli/store_options.hpp"

#include "gate/forge/remote.hpp"

namespace kg::cli {

void StoreOptions::add_options(CLI::App& command) {
  command
      .add_option("--branch", branch, "The branch that holds the results (default: " + branch + ")")
      ->option_text("NAME");
  command.add_flag("--local", local, "Neither fetch that branch from origin nor push it");
}

history::Store StoreOptions::open(const git::Repository& repository) const {
  if (repository.attempt({"remote", "get-url", "origin"}).code != 0)
    return {repository, branch, std::nullopt};
  history::Remote origin{.name = "origin", .offline = local};
  origin.attempt =
      [remote = forge::Remote(repository, forge::site_from(harness::current_environment()))](
          const std::vector<std::string>& arguments) { return remote.attempt(arguments); };
  return {repository, branch, origin};
}

}  // namespace kg::cli
