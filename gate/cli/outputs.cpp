#include "gate/cli/outputs.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <map>

#include "gate/cli/console.hpp"
#include "gate/render/brief.hpp"
#include "gate/render/html.hpp"
#include "gate/render/junit.hpp"
#include "gate/render/markdown.hpp"
#include "gate/render/terminal.hpp"
#include "gate/report/json.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "gate/support/text.hpp"
#include "harness/process/files.hpp"

namespace kg::cli {
namespace {

struct Target {
  std::string option;
  std::string path;
  std::string (*render)(const report::Report&);
};

/// The words of this command, unless it only reads reports.
std::vector<std::string> own_command() {
  std::vector<std::string> words = split(harness::contents_of("/proc/self/cmdline"), '\0');
  if (words.size() < 2 || words[1] == "report" || words[1] == "merge") return {};
  words[0] = "kernelgate";
  return words;
}

std::vector<Target> targets_of(const Outputs& outputs) {
  std::vector<Target> targets;
  if (outputs.json) targets.push_back({"--json", *outputs.json, report::to_json});
  if (outputs.html) targets.push_back({"--html", *outputs.html, render::html});
  if (outputs.markdown) targets.push_back({"--markdown", *outputs.markdown, render::markdown});
  if (outputs.junit) targets.push_back({"--junit", *outputs.junit, render::junit});
  if (outputs.brief) {
    targets.push_back({"--brief", "-", [](const report::Report& report) {
                         return render::brief(report, own_command());
                       }});
  }
  return targets;
}

}  // namespace

void Outputs::add_options(CLI::App& command) {
  command.add_option("--json", json, "Write the report as JSON, with its samples (- for stdout)")
      ->option_text("FILE");
  command.add_option("--html", html, "Write the report as one self-contained page")
      ->option_text("FILE");
  command.add_option("--markdown", markdown, "Write the report as Markdown")->option_text("FILE");
  command.add_option("--junit", junit, "Write the report as JUnit XML")->option_text("FILE");
  CLI::Option* const in_brief =
      command.add_flag("--brief", brief, "Print only one line of JSON, for a program to act on");
  command.add_flag("--verbose", verbose, "List the checks that passed too")->excludes(in_brief);
}

void Outputs::prepare() const {
  if (brief) silence_progress();
  std::map<std::filesystem::path, std::string> option_by_file;
  for (const Target& target : targets_of(*this)) {
    require_writable(target.path);
    const std::filesystem::path file =
        is_standard_output(target.path) ? "-"
                                        : std::filesystem::absolute(target.path).lexically_normal();
    const auto [first, is_new] = option_by_file.emplace(file, target.option);
    if (!is_new && file != "/dev/null") {
      throw UsageError(fmt::format("{} and {} both name {}; give each its own file", first->second,
                                   target.option, target.path));
    }
  }
}

bool Outputs::write_files(const report::Report& report) const {
  bool all_written = true;
  for (const Target& target : targets_of(*this)) {
    try {
      write_file(target.path, target.render(report));
    } catch (const std::exception& error) {
      say(error.what());
      all_written = false;
    }
  }
  return all_written;
}

void Outputs::print(const report::Report& report) const {
  if (brief) return;
  const bool stdout_taken = std::ranges::any_of(
      targets_of(*this), [](const Target& target) { return is_standard_output(target.path); });
  (stdout_taken ? std::cerr : std::cout)
      << render::terminal(report, use_colour(stdout_taken ? STDERR_FILENO : STDOUT_FILENO), verbose)
      << std::flush;
}

int Outputs::write(const report::Report& report) const {
  // The files come first: a closed pipe ends the program at the first thing printed.
  const bool all_written = write_files(report);
  print(report);
  const int exit_code = exit_code_of(report);
  return exit_code == kExitPass && !all_written ? kExitNoVerdict : exit_code;
}

}  // namespace kg::cli
