#include <fmt/format.h>

#include <algorithm>
#include <iostream>
#include <memory>

#include "gate/build/interpreter.hpp"
#include "gate/cli/commands.hpp"
#include "gate/cli/console.hpp"
#include "gate/cli/run_options.hpp"
#include "gate/config/places.hpp"
#include "gate/config/text.hpp"
#include "gate/config/values.hpp"
#include "gate/git/repository.hpp"
#include "gate/record/config_file.hpp"
#include "gate/record/data_store.hpp"
#include "gate/record/trying.hpp"
#include "gate/support/errors.hpp"
#include "gate/support/files.hpp"
#include "gate/support/format.hpp"
#include "gate/workflows/readiness.hpp"
#include "harness/process/command.hpp"

namespace kg::cli {
namespace {

namespace fs = std::filesystem;
using workflows::Tried;

constexpr std::size_t kMostNamesShown = 8;
constexpr std::size_t kLongestReason = 200;
constexpr const char* kNewConfig =
    "# Written by `kernelgate record`, and yours to edit.\n"
    "skip_unchanged: true   # time only what a change can reach\n\n";

struct RecordOptions {
  record::Watch watch;
  int most_kernels = static_cast<int>(record::Limits{}.kernels);
  int most_cases = static_cast<int>(record::Limits{}.cases);
  bool no_data = false;
};

/// As `MODULE:NAME`, or as `FILE.py:NAME` from the root.
std::string checked_entry(const std::string& given, const fs::path& root) {
  const harness::Symbol symbol =
      config::read_function(config::Node::argument("--entry", given), {});
  if (symbol.file.empty()) return symbol.module + ":" + symbol.attribute;
  const fs::path file =
      fs::exists(symbol.file) ? fs::relative(symbol.file, root) : fs::path(symbol.file);
  if (!fs::exists(root / file)) {
    throw UsageError(fmt::format("--entry: there is no file {}", config::in_quotes(symbol.file)));
  }
  return file.string() + ":" + symbol.attribute;
}

void show_left_out(const std::vector<record::LeftOut>& left_out) {
  std::map<std::string, std::vector<std::string>> by_reason;
  for (const auto& [name, reason, detail] : left_out) {
    by_reason[reason].push_back(detail.empty() ? name : fmt::format("{} ({})", name, detail));
  }
  if (!by_reason.empty()) std::cout << "Left out:\n";
  for (auto& [reason, names] : by_reason) {
    const std::size_t more = names.size() - std::min(names.size(), kMostNamesShown);
    names.resize(names.size() - more);
    std::cout << fmt::format("  {}\n    {}{}\n", reason, plain_text(joined(names, ", ")),
                             more == 0 ? "" : fmt::format(" and {} more", more));
  }
}

void show_data(const record::DataStore& store) {
  if (store.new_files().empty()) return;
  std::cout
      << "Storing these integer and boolean values, to be committed (--no-data stores none):\n";
  for (const auto& [path, text] : store.new_files()) {
    std::cout << fmt::format("  {}  {}  {}\n", path, bytes(text.size()),
                             clipped(trimmed(text), 40));
  }
}

std::string reason_of(const workflows::Setback& setback) {
  return clipped(plain_text(setback.reason), kLongestReason);
}

void show_tried(const std::vector<Tried>& all) {
  std::size_t width = 0;
  for (const Tried& each : all) width = std::max(width, each.draft.name.size());
  std::cout << '\n';
  for (const auto& [draft, is_ready, setbacks] : all) {
    std::cout << fmt::format(
        "  {:9}  {:{}}  {}\n", is_ready ? "ready" : "NOT READY", draft.name, width,
        is_ready ? counted(draft.cases.size(), "case") : reason_of(setbacks.at(0)));
    if (!is_ready) continue;
    for (const workflows::Setback& setback : setbacks) {
      std::cout << fmt::format("{:15}dropped {}: {}\n", "",
                               setback.case_name.empty() ? "the rest" : setback.case_name,
                               reason_of(setback));
    }
    for (const std::string& note : draft.notes) std::cout << fmt::format("{:15}{}\n", "", note);
  }
}

/// A kernel that is not ready would leave every run without a verdict, so it is a comment.
std::string lines_for(const Tried& tried, const record::ConfigFile& file) {
  std::string yaml = yaml_of(tried.draft);
  if (tried.is_ready) return yaml;
  // The reason may quote what the kernel raised, and that may be private.
  std::string text = fmt::format("# {} is not ready: ", tried.draft.name);
  if (file.holds(text)) return "";
  text += "it does not pass against itself. `kernelgate record` says why.\n";
  for (const std::string_view line : lines_of(yaml)) text.append("# ").append(line);
  return text;
}

std::string config_bytes(const fs::path& root) {
  const fs::path path = root / config::kFileName;
  return fs::exists(path) ? read_file(path, config::kMaxFileBytes) : "";
}

void save(const fs::path& root, const std::vector<Tried>& all, record::DataStore& store) {
  // Read again, since the user may have edited it meanwhile.
  const record::ConfigFile file(config_bytes(root));
  std::string lines;
  std::string paths;
  for (const Tried& each : all) {
    const std::string own = lines_for(each, file);
    lines += (own.empty() || (lines.empty() && file.kernels().empty()) ? "" : "\n") + own;
  }
  if (!lines.empty()) write_file(root / config::kFileName, file.with(lines, kNewConfig));
  for (const Tried& each : all) {
    for (const record::DraftCase& one : each.draft.cases) {
      store.keep(one.data);
      for (const std::string& path : one.data) paths += path + "\n";
    }
  }
  if (git::Repository(root).attempt({"check-ignore", "--stdin"}, {.input = paths}).code == 0) {
    say(fmt::format("git ignores the data files; add them with `git add --force {}`",
                    record::kDataFolder));
  }
}

/// The command's own interpreter, where the gate would choose another and the config names none.
std::string other_interpreter(const std::string& seen, const fs::path& root,
                              const record::ConfigFile& file) {
  if (file.top_level_keys().contains("python")) return "";
  const fs::path usual = build::find_interpreter("", {root});
  if (usual.empty()) return seen;
  // It may be a script that starts another, or lie in a folder that has two names.
  const std::vector<std::string> said =
      split(harness::run({{usual, "-c", "import sys; print(sys.executable)"}}).output, '\n');
  std::error_code missing;
  const bool is_usual =
      !said.empty() && fs::equivalent(said.back(), seen, missing) &&
      fs::equivalent(fs::path(said.back()).parent_path(), fs::path(seen).parent_path(), missing);
  return is_usual ? "" : seen;
}

/// Whether each `--entry` is in the config now.
bool has_every_entry(const record::Watch& watch, const std::vector<record::Call>& calls) {
  bool has_all = true;
  for (const std::string& entry : watch.entries) {
    const auto is_it = [&](const record::Call& call) {
      return std::ranges::count(call.callee.asked, entry) > 0;
    };
    if (std::ranges::any_of(calls, is_it)) continue;
    say(
        fmt::format("no call of {} returned; check its name, and if it is native code, name the "
                    "Python function that calls it",
                    plain_text(entry)));
    has_all = false;
  }
  return has_all;
}

int write_and_try(const fs::path& root, const record::ConfigFile& file,
                  const std::vector<record::Choice>& choices, const std::string& python) {
  record::DataStore store(root);
  std::vector<record::Draft> drafts;
  for (const record::Choice& choice : choices) {
    record::Draft& draft = drafts.emplace_back(draft_of(
        choice, file.top_level_keys(), [&](const std::string& stem, const std::string& values) {
          return store.add(stem, values);
        }));
    if (!file.top_level_keys().empty() && !file.top_level_keys().contains("skip_unchanged")) {
      draft.settings.emplace_back("skip_unchanged", "true");
    }
    const auto builds = [](const config::Kernel& kernel) { return !kernel.location.build.empty(); };
    if (!file.top_level_keys().contains("build") && std::ranges::any_of(file.kernels(), builds)) {
      draft.settings.emplace_back("build", "[]");
    }
  }
  show_data(store);
  std::cout << fmt::format("Trying {} against itself.\n",
                           drafts.size() == 1 ? "the kernel"
                                              : fmt::format("each of {} kernels", drafts.size()))
            << std::flush;
  store.write();
  const std::vector<Tried> all = workflows::try_drafts(
      {root, python, run_gate}, drafts, [&](const std::string& lines) { return file.with(lines); });
  save(root, all, store);
  show_tried(all);
  return static_cast<int>(std::ranges::count(all, true, &Tried::is_ready));
}

/// `check` would go by that one, and never gate what is written at the root.
void refuse_a_nearer_config(const fs::path& root) {
  for (const std::string& path : config::paths_to_try(root, fs::canonical(fs::current_path()))) {
    if (path == config::kFileName || !fs::exists(root / path)) continue;
    throw UsageError(fmt::format(
        "{} is the config of this folder, and `record` writes only the root's; run it and `check` "
        "from the root, or put the command in that file as `calls_from:`",
        path));
  }
}

int run_record(RecordOptions options) {
  if (options.most_kernels < 1 || options.most_cases < 1) {
    throw UsageError("--max-kernels and --max-cases take a number from 1 up");
  }
  record::Watch& watch = options.watch;
  watch.root = fs::canonical(git::Repository::containing(fs::current_path()).root());
  watch.stores_data = !options.no_data;
  for (std::string& entry : watch.entries) entry = checked_entry(entry, watch.root);
  refuse_a_nearer_config(watch.root);
  const record::ConfigFile file(config_bytes(watch.root));
  require_writable(watch.root / config::kFileName);

  const record::Observed observed = record::observe(watch);
  if (!observed.failure.empty())
    say("the command " + observed.failure + "; the calls that returned still count");
  if (observed.lost_hook) {
    say("a profiler took Python's profile hook, so later calls were not seen");
  }
  const bool saw_every_entry = has_every_entry(watch, observed.calls);
  if (observed.calls.empty()) {
    throw UsageError(
        "nothing to record: no Python function of this repository was called with a tensor. Import "
        "the project from its checkout (`pip install -e .`), run Python without -I, -E or -S, and "
        "name what test files define with --entry");
  }
  const record::Chosen chosen =
      record::choose_by_trying(observed, watch.root, file.kernels(),
                               {static_cast<std::size_t>(options.most_kernels),
                                static_cast<std::size_t>(options.most_cases)});
  std::cout << '\n';
  show_left_out(chosen.left_out);
  const auto known =
      std::ranges::count(chosen.left_out, record::kAlreadyThere, &record::LeftOut::reason);
  const bool lacks_none =
      saw_every_entry && (watch.entries.empty() || std::cmp_equal(known, chosen.left_out.size()));
  if (chosen.kernels.empty()) {
    std::cout << "There is nothing to add to " << config::kFileName << ".\n";
    return known > 0 && lacks_none ? kExitPass : kExitFail;
  }

  const std::string python = other_interpreter(observed.calls.front().python, watch.root, file);
  const int ready = write_and_try(watch.root, file, chosen.kernels, python);
  const bool all_ready = std::cmp_equal(ready, chosen.kernels.size());
  std::cout << fmt::format("\n{} of {} ready in {}{}.\n", ready,
                           counted(chosen.kernels.size(), "kernel"), config::kFileName,
                           all_ready ? "" : "; the rest are comments there");
  if (!python.empty()) {
    std::cout << fmt::format(
        "The gate would not choose the command's interpreter, so set `python:` or\n  export "
        "KERNELGATE_PYTHON={}\n",
        shell_word(python));
  }
  if (ready > 0) std::cout << "Next: commit it, change a kernel, and run `kernelgate check`.\n";
  return ready > 0 && lacks_none && (all_ready || watch.entries.empty()) ? kExitPass : kExitFail;
}

}  // namespace

void add_record(CLI::App& program, std::span<char*> line) {
  CLI::App& command = *program.add_subcommand(
      "record", "Run a Python command, and write the config for the calls that it makes");
  const auto options = std::make_shared<RecordOptions>();
  add_command(command, line, options->watch.command)->required();
  command
      .add_option("--entry", options->watch.entries,
                  "Only this function, module or method (repeatable)")
      ->option_text("MODULE:NAME");
  command
      .add_option("--max-kernels", options->most_kernels,
                  fmt::format("Without --entry, keep the N that took longest (default: {})",
                              options->most_kernels))
      ->option_text("N");
  command
      .add_option("--max-cases", options->most_cases,
                  fmt::format("The most cases of one kernel (default: {})", options->most_cases))
      ->option_text("N");
  command.add_flag("--no-data", options->no_data, "Store no integer or boolean tensor's values");
  command.footer("It adds to kernelgate.yml, and changes no line there.");
  set_action(command, [options] { return run_record(*options); });
}

}  // namespace kg::cli
