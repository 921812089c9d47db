#include "gate/cli/command.hpp"

#include <CLI/CLI.hpp>
#include <algorithm>
#include <iostream>

#include <sstream>
#include "gate/report/version.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/text.hpp"

namespace kg::cli {

Command Command::subcommand(const std::string& name, const std::string& summary) const {
  return {*app_->add_subcommand(name, summary), *exit_code_, line_};
}

void Command::flag(const std::string& name, bool& value, const std::string& help) const {
  app_->add_flag(name, value, help);
}

template <typename T>
void Command::option(const std::string& name, const std::string& placeholder, T& value,
                     const std::string& help) const {
  CLI::Option* added = app_->add_option(name, value, help)->option_text(placeholder);
  if (name.starts_with('-')) added->allow_extra_args(false);
}

template <typename T>
void Command::required(const std::string& name, const std::string& placeholder, T& value,
                       const std::string& help) const {
  app_->add_option(name, value, help)->option_text(placeholder)->required();
}

using Text = const std::string&;
template void Command::option(Text, Text, std::string&, Text) const;
template void Command::option(Text, Text, int&, Text) const;
template void Command::option(Text, Text, std::optional<std::string>&, Text) const;
template void Command::option(Text, Text, std::optional<int>&, Text) const;
template void Command::option(Text, Text, std::optional<std::uint64_t>&, Text) const;
template void Command::option(Text, Text, std::vector<std::string>&, Text) const;
template void Command::required(Text, Text, std::string&, Text) const;
template void Command::required(Text, Text, std::vector<std::string>&, Text) const;

void Command::program_to_run(std::vector<std::string>& words, const std::string& help) const {
  // CLI11 would split a word such as `[a,b]` at its comma.
  const auto take = [&words, line = line_](const std::vector<std::string>& parsed) {
    const auto dashes = std::find(line.begin(), line.end(), std::string_view("--"));
    words.assign(dashes == line.end() ? dashes : dashes + 1, line.end());
    if (words.empty() || words.front() != parsed.front()) words = parsed;
  };
  app_->add_option_function<std::vector<std::string>>("command", take, help)
      ->option_text("-- COMMAND")
      ->required();
}

void Command::footer(const std::string& text) const { app_->footer(text); }

void Command::action(std::function<int()> run) const {
  app_->callback([run = std::move(run), exit_code = exit_code_] { *exit_code = run(); });
}

int dispatch(int argc, char** argv, const std::function<void(const Command&)>& define) {
  CLI::App app("Is a changed kernel still right, and is it faster, the same or slower?",
               "kernelgate");
  app.set_version_flag("--version", std::string("kernelgate ") + kVersion);
  app.require_subcommand(0, 1);
  app.footer("Exit codes: 0 pass, 1 the change fails, 2 bad usage or config, 3 no verdict.");
  int exit_code = kExitUsage;
  define(Command(app, exit_code, {argv, argv + argc}));
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    std::ostringstream refusal;
    const int code = app.exit(error, std::cout, refusal);
    for (const std::string& line : plain_lines(refusal.str())) std::cerr << line << '\n';
    return code == 0 ? kExitPass : kExitUsage;
  }
  if (app.get_subcommands().empty()) std::cerr << app.help();
  return exit_code;
}

}  // namespace kg::cli
