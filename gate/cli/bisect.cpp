#include "gate/workflows/bisect.hpp"

#include <iostream>
#include <memory>

#include "gate/cli/commands.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/run_options.hpp"
#include "gate/cli/selection_options.hpp"
#include "gate/render/terminal.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "gate/support/text.hpp"

namespace kg::cli {
namespace {

struct BisectOptions {
  std::string good;
  std::string bad;
  SelectionOptions selection;
  std::optional<std::uint64_t> seed;
  std::optional<std::string> json;
};

int run_bisect(const BisectOptions& options) {
  if (options.json) require_writable(*options.json);
  const bool stdout_taken = options.json && is_standard_output(*options.json);
  std::ostream& out = stdout_taken ? std::cerr : std::cout;
  const bool colour = use_colour(stdout_taken ? STDERR_FILENO : STDOUT_FILENO);
  const auto repository = git::Repository::containing(std::filesystem::current_path());
  const std::string good = repository.commit(options.good);
  run::Request request{.repository = repository.root(), .seed = options.seed};
  options.selection.apply_to(request);
  const auto announce = [](const std::string& line) {
    std::cerr << "bisect: " << plain_text(line) << '\n';
  };
  const auto [found, evidence] =
      workflows::bisect(request, good, repository.commit(options.bad), {run_gate, announce, say});

  if (evidence) out << render::terminal(*evidence, colour) << '\n';
  if (!found) {
    out << "The bad commit was not found slower or wrong, so there is nothing to look for.\n";
    return kExitNoVerdict;
  }
  if (options.json) write_file(*options.json, history::to_json(*found));
  out << workflows::conclusion_of(*found, repository);
  return found->candidates.size() == 1 ? kExitPass : kExitNoVerdict;
}

}  // namespace

void add_bisect(CLI::App& program) {
  const auto options = std::make_shared<BisectOptions>();
  CLI::App& command =
      *program.add_subcommand("bisect", "Find the commit that made a kernel slower or wrong");
  command.add_option("good", options->good, "A commit where it was right and fast")
      ->option_text("GOOD")
      ->required();
  command.add_option("bad", options->bad, "A later one where it is not")
      ->option_text("BAD")
      ->required();
  options->selection.add_options(command);
  command.add_option("--seed", options->seed, "The inputs of a failure that you saw")
      ->option_text("N");
  command.add_option("--json", options->json, "Write the answer as JSON (- for stdout)")
      ->option_text("FILE");
  command.footer("Exit codes: 0 one commit was found, 2 bad usage, 3 none or several.");
  set_action(command, [options] { return run_bisect(*options); });
}

}  // namespace kg::cli
